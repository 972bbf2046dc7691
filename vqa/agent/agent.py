"""The agent: its parts, and how a question and a scene's facts are put to its policy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from reasoning.graph import Vocabulary
from reasoning.heap import tidy_heap
from reasoning.walk.config import WalkerConfig
from reasoning.walk.environment import Arenas, batch_arenas
from reasoning.walk.policy import Policy
from reasoning.walk.query import Queries
from reasoning.walk.recurrent import RecurrentPolicy
from vqa.agent.beam import BeamWalker
from vqa.agent.facts import NODE_FEATURES, Facts
from vqa.agent.look_ahead import LookAheadWalker
from vqa.agent.walker import Ranking, Walker
from vqa.text.encoder import EncoderConfig, TextEncoder
from vqa.text.matching import Match, Matcher
from vqa.text.ontology import Ontology
from vqa.text.premises import PremiseFinder
from vqa.text.words import Words

MATCH_FEATURES = len(Match) + 1  # and the similarity of embeddings
_UNRELATED = 0.4  # unrelated words are about this similar, or less
_BATCH_ACTIONS, _BATCH_QUESTIONS = 60_000, 128
_WINDOW = 6  # batches sorted together by length, so that little is padding

Pair = tuple[Facts, Words]
_WALKERS: dict[str, tuple[Any, Any]] = {
    "look-ahead": (LookAheadWalker, Policy),
    "history": (BeamWalker, RecurrentPolicy),
}


@dataclass(frozen=True)
class AgentConfig:
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    walker: WalkerConfig = field(default_factory=WalkerConfig)
    match_features: bool = True  # without them, words find labels by learned meaning alone


class Agent:
    def __init__(self, config: AgentConfig, ontology: Ontology, device: torch.device) -> None:
        self.config = config
        self.ontology = ontology
        self.device = device
        self.encoder = TextEncoder(config.encoder, device)
        walker, policy = _WALKERS[config.walker.policy]
        network = policy(config.walker, self.encoder.width, NODE_FEATURES, MATCH_FEATURES)
        self.walker: Walker = walker(network.to(device).eval())
        self.matcher, self.premise_finder = Matcher(ontology), PremiseFinder(ontology)

    def walk(self, pairs: Iterable[Pair], top_k: int = 1) -> Iterator[Ranking]:
        """The best answers for each pair, in order."""
        for window in _batches(pairs, _WINDOW):
            tidy_heap()
            order = sorted(range(len(window)), key=lambda row: len(window[row][1]))
            batches = _batches(window[row] for row in order)
            results = (ranking for batch in batches for ranking in self._walk(batch, top_k))
            by_row = dict(zip(order, results, strict=True))
            yield from map(by_row.pop, range(len(window)))

    @torch.inference_mode()
    def _walk(self, batch: Sequence[Pair], top_k: int) -> list[Ranking]:
        facts, questions = zip(*batch, strict=True)
        return self.walker.rank(*self.inputs(facts, questions), facts, top_k)

    def inputs(
        self, facts: Sequence[Facts], questions: Sequence[Words], dtype: torch.dtype = torch.float32
    ) -> tuple[Arenas, Queries]:
        """Pairs of facts and question, as the policy takes them."""
        arenas = batch_arenas([item.arena for item in facts], self.device)
        return arenas, self._queries(facts, questions, dtype)

    def _queries(
        self, facts: Sequence[Facts], questions: Sequence[Words], dtype: torch.dtype
    ) -> Queries:
        count, length = len(questions), max(map(len, questions))
        num_labels = max(len(item.arena.labels) for item in facts)
        labels, words = Vocabulary([""]), Vocabulary([""])
        label_rows = np.zeros((count, num_labels), dtype=np.int64)
        word_rows = np.zeros((count, length), dtype=np.int64)
        found = np.zeros((count, length, MATCH_FEATURES, num_labels), dtype=np.float32)
        for row, (item, question) in enumerate(zip(facts, questions, strict=True)):
            label_rows[row, : len(item.arena.labels)] = labels.encode(item.arena.labels)
            word_rows[row, : len(question)] = words.encode(question)
            self.matcher.fill(found[row], question, item.arena.labels)

        label_index, word_index, matches = (
            torch.from_numpy(array).to(self.device) for array in (label_rows, word_rows, found)
        )
        label_vectors, word_vectors = map(self.encoder.embed, (labels.labels, words.labels))
        similarity = ((word_vectors @ label_vectors.T - _UNRELATED) / (1 - _UNRELATED)).relu()
        similarity[0] = 0  # padding matches nothing
        matches[:, :, -1] = similarity[word_index[..., None], label_index[:, None]]
        if not self.config.match_features:
            matches.zero_()
        tokens = self.encoder.encode(questions, dtype)
        return Queries(tokens, word_index > 0, label_vectors, label_index, matches)


def _batches(pairs: Iterable[Pair], scale: int = 1) -> Iterator[list[Pair]]:
    """Batches of bounded memory. They are padded to their largest graph, so that one counts."""
    batch: list[Pair] = []
    largest = 0
    for pair in pairs:
        size = len(pair[0].arena.confidence)
        if len(batch) == scale * _BATCH_QUESTIONS or (
            len(batch) * max(largest, size) > scale * _BATCH_ACTIONS
        ):
            yield batch
            batch, largest = [], 0
        batch.append(pair)
        largest = max(largest, size)
    if batch:
        yield batch
