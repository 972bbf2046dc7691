"""Which walks stand behind an answer, for each way of reading them."""

from typing import NamedTuple, TypedDict

import numpy as np

from reasoning.walk.plan import WALKS
from reasoning.walk.readout import FIRST_LABEL, Kind
from vqa.agent.facts import Facts
from vqa.agent.judgement import Judged, Ranked, Weighing
from vqa.agent.matches import matching_walks
from vqa.agent.steps import Step, add_step, in_words
from vqa.agent.trace import Tracer

NO_OBJECTS = "the graph has no objects"
_CONTENT = 0.95  # the agent accepts some second-best steps, such as "near" for "where"
_GUESS = "no walk fits the question well; best guess: "


class Path(TypedDict):
    text: str
    steps: list[Step]
    score: float | None  # for a claim, which holds if this is above the threshold
    threshold: float | None


class Explanation(NamedTuple):
    text: str
    paths: list[Path]
    matches: list[list[Step]]  # the walks to everything that answers; for the best answer only


def explain(judged: Judged) -> list[Explanation]:
    """One for each answer."""
    if not judged.facts.arena.is_entity.any():
        return [Explanation(NO_OBJECTS, [], []) for _ in judged.answers]
    if judged.weighing is None:
        return [_as_searched(judged.facts, answer) for answer in judged.answers]
    explainer = Explainer(judged.facts, judged.weighing)
    return [explainer.explain(answer, not rank) for rank, answer in enumerate(judged.answers)]


def _as_searched(facts: Facts, answer: Ranked) -> Explanation:
    paths = []
    for walk in answer.walks:
        steps: list[Step] = []
        for action in walk:
            add_step(steps, facts, action)
        paths += [path_of(steps)] if steps else []
    return Explanation("; ".join(path["text"] for path in paths), paths, [])


def path_of(steps: list[Step], mark_faint: bool = False) -> Path:
    return Path(text=in_words(steps, mark_faint), steps=steps, score=None, threshold=None)


class Explainer:
    def __init__(self, facts: Facts, weighing: Weighing) -> None:
        run, evidence, row = weighing
        self._arena, self._facts = facts.arena, facts
        self.tracers = [Tracer(facts, run, row, walk) for walk in range(WALKS)]
        self._scores = evidence.score[row].tolist()
        self._thresholds = run.scores.criteria.thresholds[row, :, 0].tolist()
        self._counted = evidence.counted[run.arenas.node_graph == row].cpu().numpy()
        self._found = float(evidence.found[row])

    def explain(self, answer: Ranked, is_best: bool) -> Explanation:
        lead, is_guess, matches = "", self._found < 0.5, []
        if answer.kind in (Kind.HOLDS, Kind.BOTH, Kind.EITHER):
            paths = [self._claim(walk) for walk in range(1 if answer.kind == Kind.HOLDS else WALKS)]
        else:
            finishes = [(tracer, last) for tracer, last in self._finishes(answer) if last.any()]
            traces = [tracer.trace(last) for tracer, last in finishes]
            is_misfit = any(trace.misfit is not None for trace in traces)
            is_guess = is_guess or (is_misfit and self._found < _CONTENT)
            paths = [path_of(trace.steps, is_guess) for trace in traces]
            if answer.kind == Kind.END and is_best and finishes and not is_guess:
                matches = matching_walks(self.tracers[0], self._facts, finishes[0][1])
            if answer.kind == Kind.COUNT:
                lead = f"{len(paths)} found: " if paths else "none found"
        text = _GUESS * is_guess + lead + "; ".join(path["text"] for path in paths)
        return Explanation(text, paths, matches)

    def _finishes(self, answer: Ranked) -> list[tuple[Tracer, np.ndarray]]:
        """For each walk to show, the mask of the actions that it may finish with."""
        arena, first = self._arena, self.tracers[0]
        _, target, label, _ = arena.actions
        if answer.kind <= Kind.EDGE:
            read = arena.top_label[target] if answer.kind == Kind.END else label
            return [(first, read == answer.outcome - FIRST_LABEL)]
        if answer.kind == Kind.COUNT:
            likeliest = np.argsort(-self._counted, kind="stable")[
                : int(answer.text) if answer.text.isdecimal() else 0
            ]
            return [(first, target == node) for node in likeliest if arena.is_entity[node]]
        ends = self.compared(agree=(answer.text == "yes") == (answer.kind == Kind.SAME))
        return [(tracer, target == end) for tracer, end in zip(self.tracers, ends, strict=True)]

    def compared(self, agree: bool) -> tuple[int, int]:
        """The likeliest ends of the two walks: the same node, or different ones."""
        first, second = (tracer.best.end_scores[: self._arena.hub] for tracer in self.tracers)
        if agree:
            return (end := int((first + second).argmax())), end
        ones, others = (np.argsort(-scores, kind="stable")[:2] for scores in (first, second))
        pairs = [(one, other) for one in ones for other in others if one != other]
        return max(pairs, key=lambda pair: first[pair[0]] + second[pair[1]])

    def holds(self, walk: int) -> bool:
        return self._scores[walk] > self._thresholds[walk]

    def _claim(self, walk: int) -> Path:
        trace = self.tracers[walk].claim()
        score, threshold = self._scores[walk], self._thresholds[walk]
        steps, text = trace.steps, in_words(trace.steps)
        if score <= threshold and trace.misfit == 0:
            steps, text = [], "nothing in the scene matches"
        elif score > threshold and not trace.ends_as_claimed:
            text = f"assumed, with no direct evidence; closest is {text}"
        elif score <= threshold:
            text = f"no match, closest is {in_words(steps, mark_faint=True)}"
        return Path(text=text, steps=steps, score=round(score, 4), threshold=round(threshold, 4))
