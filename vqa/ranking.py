"""Answers in order of the chance that the agent's episode gives them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from reasoning.walk.readout import (
    FIRST_COUNT,
    MAX_COUNT,
    Evidence,
    Kind,
    outcomes_by_kind,
    weigh_evidence,
)
from vqa.agent import Agent, Run, outcome_texts
from vqa.facts import Facts
from vqa.words import Words

NO_ANSWER = "unknown"  # when the graph has nothing to walk to
_BATCH_ACTIONS = 60_000
_BATCH_QUESTIONS = 128
_NEGLIGIBLE = 1e-4  # of the best answer's chance


class Ranked(NamedTuple):
    text: str
    chance: float
    kind: Kind
    outcome: int


class Judged(NamedTuple):
    """One question's answers, with the batch's tensors that an explanation reads."""

    answers: list[Ranked]
    facts: Facts
    run: Run
    evidence: Evidence
    row: int


def judge(agent: Agent, pairs: Iterable[tuple[Facts, Words]], top_k: int = 1) -> Iterator[Judged]:
    """The best answers for each pair, in order. The list is empty if there is no walk."""
    for batch in _batches(pairs):
        facts, questions = zip(*batch, strict=True)
        with torch.inference_mode():
            run = agent.run(facts, questions)
            evidence = weigh_evidence(run.arenas, run.flow, run.scores.criteria)
            by_kind = outcomes_by_kind(run.arenas, run.flow, evidence, run.num_labels)
            chances = (by_kind * run.scores.criteria.kind.exp()[..., None]).cpu().numpy()
            kinds = run.scores.criteria.kind.argmax(dim=1).tolist()
        for row, (item, found) in enumerate(zip(facts, evidence.found.tolist(), strict=True)):
            is_lost = kinds[row] <= Kind.EDGE and not item.arena.is_entity.any()
            answers = [] if is_lost else _rank(chances[row], found, item, top_k)
            for rank, answer in enumerate(answers):
                if answer.outcome == FIRST_COUNT + MAX_COUNT:  # which stands for that many or more
                    ends = int((evidence.counted[run.arenas.node_graph == row] > 0.5).sum())
                    answers[rank] = answer._replace(text=str(max(ends, MAX_COUNT)))
            yield Judged(answers, item, run, evidence, row)


def best_text(judged: Judged) -> str:
    return judged.answers[0].text if judged.answers else NO_ANSWER


def _rank(chances: np.ndarray, found: float, facts: Facts, top_k: int) -> list[Ranked]:
    """`chances` is [kinds, outcomes]. Outcomes that read the same are one answer."""
    texts = outcome_texts(facts)
    totals = chances.sum(axis=0)[: len(texts)] * np.array([text != "" for text in texts])
    outcomes = defaultdict(list)
    for outcome in np.flatnonzero(totals > _NEGLIGIBLE * totals.max()):
        outcomes[texts[outcome]].append(int(outcome))
    ranked = []
    for text, group in outcomes.items():
        best = max(group, key=lambda outcome: totals[outcome])
        ranked.append(
            Ranked(text, float(totals[group].sum()), Kind(int(chances[:, best].argmax())), best)
        )
    # Rounding and the text settle ties, so that batching cannot reorder equal answers.
    ranked.sort(key=lambda answer: (-round(answer.chance / float(totals.max()), 3), answer.text))
    return [answer._replace(chance=min(answer.chance * found, 1.0)) for answer in ranked[:top_k]]


def _batches(pairs: Iterable[tuple[Facts, Words]]) -> Iterator[list[tuple[Facts, Words]]]:
    """Batches of bounded memory. They are padded to their largest graph, so that one counts."""
    batch: list[tuple[Facts, Words]] = []
    largest = 0
    for pair in pairs:
        size = len(pair[0].arena.confidence)
        if len(batch) == _BATCH_QUESTIONS or (
            batch and len(batch) * max(largest, size) > _BATCH_ACTIONS
        ):
            yield batch
            batch, largest = [], 0
        batch.append(pair)
        largest = max(largest, size)
    if batch:
        yield batch
