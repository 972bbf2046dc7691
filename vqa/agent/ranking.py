"""Answers in order of the chance that the agent's episode gives them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from reasoning.heap import tidy_heap
from reasoning.walk.hopper import Hopper
from reasoning.walk.readout import (
    ABSTAIN,
    FIRST_COUNT,
    FIRST_LABEL,
    MAX_COUNT,
    Kind,
    last_objects,
    outcomes_by_kind,
    weigh_evidence,
)
from vqa.agent.agent import Agent, Run, look_ahead, outcome_text
from vqa.agent.beam_ranking import judge_by_beam
from vqa.agent.facts import Facts
from vqa.agent.judgement import Judged, Ranked, Weighing
from vqa.text.words import Words

_BATCH_ACTIONS, _BATCH_QUESTIONS = 60_000, 128
_WINDOW = 6  # batches sorted together by length, so that little is padding
_NEGLIGIBLE = 1e-4  # of the best answer's chance

Pair = tuple[Facts, Words]


def judge(agent: Agent, pairs: Iterable[Pair], top_k: int = 1) -> Iterator[Judged]:
    """The best answers for each pair, in order."""
    for window in _batches(pairs, _WINDOW):
        tidy_heap()
        order = sorted(range(len(window)), key=lambda row: len(window[row][1]))
        batches = _batches(window[row] for row in order)
        results = (judged for batch in batches for judged in _judge_batch(agent, batch, top_k))
        by_row = dict(zip(order, results, strict=True))
        yield from map(by_row.pop, range(len(window)))


@torch.inference_mode()
def _judge_batch(agent: Agent, batch: Sequence[Pair], top_k: int) -> list[Judged]:
    facts, questions = zip(*batch, strict=True)
    arenas, queries = agent.inputs(facts, questions)
    if isinstance(agent.policy, Hopper):
        return judge_by_beam(agent.policy, arenas, queries, facts, top_k)
    results = _judge_all_walks(look_ahead(agent.policy, arenas, queries), facts, top_k)
    calibration = agent.policy.doubt.calibration.tolist()
    return [
        judged._replace(answers=_calibrated(judged.answers, calibration))
        if is_soft and judged.answers
        else judged
        for judged, is_soft in zip(results, arenas.is_soft.tolist(), strict=True)
    ]


def _judge_all_walks(run: Run, facts: Sequence[Facts], top_k: int) -> list[Judged]:
    arenas, criteria = run.arenas, run.scores.criteria
    evidence = weigh_evidence(arenas, run.flow, criteria)
    by_kind = outcomes_by_kind(arenas, run.flow, evidence, run.num_labels)
    chances = (by_kind * criteria.kind.exp()[..., None]).cpu().numpy()
    kinds, found = criteria.kind.argmax(dim=1).tolist(), evidence.found.tolist()
    attention = last_objects(arenas, run.flow, criteria).cpu().numpy()
    results = []
    for row, (item, hub) in enumerate(zip(facts, arenas.hub.tolist(), strict=True)):
        nodes = slice(hub - item.arena.hub, hub + 1)
        is_lost = kinds[row] <= Kind.EDGE and not item.arena.is_entity.any()
        answers = [] if is_lost else _rank(chances[row], found[row], item, top_k)
        for rank, answer in enumerate(answers):
            if answer.outcome == FIRST_COUNT + MAX_COUNT:  # which stands for that many or more
                ends = int((evidence.counted[nodes] > 0.5).sum())
                answers[rank] = answer._replace(text=str(max(ends, MAX_COUNT)))
        results.append(Judged(answers, item, attention[nodes], Weighing(run, evidence, row)))
    return results


def _rank(chances: np.ndarray, found: float, facts: Facts, top_k: int) -> list[Ranked]:
    """`chances` is [kinds, outcomes]. Outcomes that read the same are one answer."""
    totals = chances.sum(axis=0)[: FIRST_LABEL + len(facts.arena.labels)]
    totals[[ABSTAIN, FIRST_LABEL]] = 0  # which say nothing
    peak = float(totals.max())
    outcomes = np.flatnonzero(totals > _NEGLIGIBLE * peak)
    outcomes = outcomes[np.argsort(-totals[outcomes], kind="stable")]
    best: dict[str, int] = {}
    sums: dict[str, float] = defaultdict(float)
    for outcome, chance in zip(outcomes.tolist(), totals[outcomes].tolist(), strict=True):
        best.setdefault(text := outcome_text(facts, outcome), outcome)
        sums[text] += chance
    # Rounding and the text settle ties, so that batching cannot reorder equal answers.
    ranked = sorted((-int(1000 * chance / peak + 0.5), text) for text, chance in sums.items())
    return [
        Ranked(
            text,
            min(sums[text] * found, 1.0),
            Kind(int(chances[:, best[text]].argmax())),
            best[text],
        )
        for _, text in ranked[:top_k]
    ]


def _calibrated(answers: list[Ranked], calibration: list[list[float]]) -> list[Ranked]:
    """The best answer's chance is mapped. The others keep their shares of what is left."""
    best, *others = answers
    slope, offset = calibration[best.kind.family]
    before = min(max(best.chance, 1e-9), 1 - 1e-6)
    after = 1 / (1 + math.exp(-offset) * (1 / before - 1) ** slope)
    after = min(after, 2 * before)  # a guess about something absent stays one, even at even odds
    left = (1 - after) / (1 - before)
    return [
        best._replace(chance=after),
        *(a._replace(chance=min(a.chance * left, after)) for a in others),
    ]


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
