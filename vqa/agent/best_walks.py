"""Which of the look-ahead policy's walks stand behind an answer, for each way of reading them."""

from functools import cached_property

import numpy as np

from reasoning.walk.plan import WALKS
from reasoning.walk.readout import FIRST_LABEL, Kind
from vqa.agent.facts import Facts
from vqa.agent.matches import matching_walks
from vqa.agent.trace import Tracer, Weighed
from vqa.agent.walker import Candidate, Support

_CONTENT = 0.95  # the agent accepts some second-best steps, such as "near" for "where"


class ScoredWalks:
    def __init__(self, facts: Facts, batch: Weighed, row: int) -> None:
        self._facts, self._batch, self._row = facts, batch, row

    @cached_property
    def tracers(self) -> list[Tracer]:
        return [Tracer(self._facts, self._batch, self._row, walk) for walk in range(WALKS)]

    def support(self, answer: Candidate, with_matches: bool) -> Support:
        found = float(self._batch.evidence.found[self._row])
        if answer.kind in (Kind.HOLDS, Kind.BOTH, Kind.EITHER):
            tracers = self.tracers[: 1 if answer.kind == Kind.HOLDS else WALKS]
            return Support([tracer.claim() for tracer in tracers], found < 0.5)
        finishes = [(tracer, last) for tracer, last in self._finishes(answer) if last.any()]
        traces = [tracer.trace(last) for tracer, last in finishes]
        is_misfit = any(trace.misfit is not None for trace in traces)
        is_guess = found < (_CONTENT if is_misfit else 0.5)
        if answer.kind == Kind.END and with_matches and finishes and not is_guess:
            matches = matching_walks(self.tracers[0], self._facts, finishes[0][1])
            return Support(traces, is_guess, matches)
        return Support(traces, is_guess)

    def _finishes(self, answer: Candidate) -> list[tuple[Tracer, np.ndarray]]:
        """For each walk to show, the mask of the actions that it may finish with."""
        arena, first = self._facts.arena, self.tracers[0]
        _, target, label, _ = arena.actions
        if answer.kind <= Kind.EDGE:
            assert answer.outcome is not None
            read = arena.top_label[target] if answer.kind == Kind.END else label
            return [(first, read == answer.outcome - FIRST_LABEL)]
        if answer.kind == Kind.COUNT:
            counted = self._batch.evidence.counted[self._batch.arenas.node_graph == self._row]
            likeliest = np.argsort(-counted.cpu().numpy(), kind="stable")[: int(answer.text)]
            return [(first, target == node) for node in likeliest if arena.is_entity[node]]
        ends = compared(self.tracers, agree=(answer.text == "yes") == (answer.kind == Kind.SAME))
        return [(tracer, target == end) for tracer, end in zip(self.tracers, ends, strict=True)]


def compared(tracers: list[Tracer], agree: bool) -> tuple[int, int]:
    """The likeliest ends of the two walks: the same node, or different ones."""
    first, second = (tracer.best.end_scores[:-1] for tracer in tracers)  # the hub comes last
    if agree:
        return (end := int((first + second).argmax())), end
    ones, others = (np.argsort(-scores, kind="stable")[:2] for scores in (first, second))
    pairs = [(one, other) for one in ones for other in others if one != other]
    return max(pairs, key=lambda pair: first[pair[0]] + second[pair[1]])
