"""The agent: its parts, and how a question and a scene's facts are put to its policy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from reasoning.graph import Vocabulary
from reasoning.walk.config import WalkerConfig
from reasoning.walk.environment import Arenas, batch_arenas
from reasoning.walk.hopper import Hopper
from reasoning.walk.paths import Flow, sum_walks
from reasoning.walk.policy import Policy, Scores
from reasoning.walk.query import Queries
from reasoning.walk.readout import FIRST_LABEL, MAX_COUNT
from vqa.agent.facts import NODE_FEATURES, Facts
from vqa.text.encoder import EncoderConfig, TextEncoder
from vqa.text.matching import Match, Matcher
from vqa.text.ontology import Ontology
from vqa.text.words import Words, short_answer

MATCH_FEATURES = len(Match) + 1  # and the similarity of embeddings
_UNRELATED = 0.4  # unrelated words are about this similar, or less
_FIXED_ANSWERS = ["", "no", "yes", *map(str, range(MAX_COUNT + 1))]
assert len(_FIXED_ANSWERS) == FIRST_LABEL


@dataclass(frozen=True)
class AgentConfig:
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    walker: WalkerConfig = field(default_factory=WalkerConfig)
    match_features: bool = True  # without them, words find labels by learned meaning alone


class Run(NamedTuple):
    """The look-ahead policy's scores for a batch."""

    arenas: Arenas
    scores: Scores
    flow: Flow
    num_labels: int


def look_ahead(
    policy: Policy, arenas: Arenas, queries: Queries, dtype: torch.dtype = torch.float32
) -> Run:
    scores = policy(arenas, queries, dtype)
    return Run(arenas, scores, sum_walks(arenas, scores.actions), queries.label_rows.shape[1])


class Agent:
    def __init__(
        self, config: AgentConfig, ontology: Ontology, device: torch.device, is_loaded: bool = False
    ) -> None:
        """`is_loaded` says that the policy's weights will be loaded, not learned anew."""
        self.config = config
        self.ontology = ontology
        self.device = device
        self.encoder = TextEncoder(config.encoder, device)
        sizes = (
            config.walker,
            self.encoder.width,
            NODE_FEATURES,
            MATCH_FEATURES,
            is_loaded and device.type == "cpu",
        )
        self.policy = Hopper(*sizes) if config.walker.policy == "history" else Policy(*sizes)
        self.policy.to(device).eval()
        self.matcher = Matcher(ontology)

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


def outcome_text(facts: Facts, outcome: int) -> str:
    """The answer that an outcome stands for; blank for none."""
    if outcome < FIRST_LABEL:
        return _FIXED_ANSWERS[outcome]
    return short_answer(facts.arena.labels[outcome - FIRST_LABEL])


def outcome_texts(facts: Facts) -> list[str]:
    return _FIXED_ANSWERS + facts.answers
