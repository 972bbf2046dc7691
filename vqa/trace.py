"""One of the agent's walks, as labelled steps and in words."""

from typing import Literal, NamedTuple, TypedDict

import numpy as np

from reasoning.walk.environment import Move
from reasoning.walk.paths import IMPOSSIBLE
from reasoning.walk.plan import Filter
from reasoning.walk.search import BestWalks
from vqa.agent import Run
from vqa.facts import NAME, Facts

_FAINT = 0.5  # a failed walk's weakest part is pointed out if it is less sure than this
_MISFIT = 0.02  # a label that fits a step less well than this is not what the step asked for


class Step(TypedDict):
    label: str
    node: int | None  # the object's number in the scene graph; None for a value such as "red"
    box: list[float] | None  # x0 y0 x1 y1 in pixels of the upright photo
    confidence: float  # that the node is there and has this label
    checks: list[str]  # what else the walk tested here, such as "red" or "not small"
    relation: str | None  # the edge that led here; None on the first step
    direction: Literal["forward", "backward"] | None
    relation_confidence: float | None


class Trace(NamedTuple):
    steps: list[Step]
    misfit: int | None  # the first step that is not what the question asked for
    ends_as_claimed: bool  # for a claim: whether the last label is the one claimed


class Tracer:
    """Follows the best paths of one walk of one question in a batch."""

    def __init__(self, facts: Facts, run: Run, row: int, walk: int) -> None:
        self._arena, self._boxes = facts.arena, facts.scene.boxes
        scores, first = run.scores, row * run.num_labels
        self._scores = scores.actions[:, run.arenas.action_graph == row, walk].cpu().numpy()
        self._edge_fit, self._name_fit, self._value_fit = (
            fit[first : first + run.num_labels, walk].T.cpu().numpy()  # [steps, labels]
            for fit in (scores.edge_fit, scores.name_fit, scores.value_fit)
        )
        self._filters = scores.plan.filters.chosen[row, walk].tolist()
        self.best = BestWalks(facts.arena, self._scores)

    def trace(self, last_actions: np.ndarray) -> Trace:
        """The best walk that finishes with one of these actions, without its waits."""
        arena, steps, misfits = self._arena, list[Step](), []
        for time, action in enumerate(self.best.finishing_with(last_actions)):
            source, node, label, move = arena.actions[:, action].tolist()
            if node == arena.hub:
                continue
            if arena.labels[label] == NAME and not arena.is_entity[node]:
                name = arena.top_label[node]  # reading an object's name is not shown as a hop
                steps[-1]["label"] = arena.labels[name]
                steps[-1]["confidence"] = self._confidence(source, name)
                continue
            name = self._wanted_name(node, time)
            if move != Move.STAY:
                steps.append(self._step(action, name))
            check = self._check(node, time)
            if check and check not in (steps[-1]["label"], *steps[-1]["checks"]):
                steps[-1]["checks"].append(check)
            if self._is_misfit(action, name, time):
                misfits.append(len(steps) - 1)
        end_fit = self._name_fit[-1, self._wanted_name(node, -1)]
        return Trace(steps, min(misfits, default=None), bool(end_fit >= _MISFIT))

    def _step(self, action: int, name: int) -> Step:
        arena = self._arena
        _, node, label, move = arena.actions[:, action].tolist()
        step = Step(
            label=arena.labels[name], node=None, box=None, confidence=self._confidence(node, name),
            checks=[], relation=None, direction=None, relation_confidence=None,
        )  # fmt: skip
        if arena.is_entity[node] and self._boxes is not None:
            step["node"] = node
            step["box"] = [round(side, 1) for side in self._boxes[node].tolist()]
        if move != Move.ENTER:
            step["relation"] = arena.labels[label]
            step["direction"] = "forward" if move == Move.FORWARD else "backward"
            step["relation_confidence"] = round(float(arena.confidence[action]), 4)
        return step

    def _wanted_name(self, node: int, time: int) -> int:
        """Of the node's possible names, the one that did most for this step."""
        is_own = self._arena.naming[0] == node
        names = self._arena.naming[1, is_own]
        return names[(self._arena.naming_share[is_own] * self._name_fit[time, names]).argmax()]

    def _confidence(self, node: int, name: int) -> float:
        nodes, names = self._arena.naming
        share = self._arena.naming_share[(nodes == node) & (names == name)].sum()
        return round(float(share * self._arena.presence[node]), 4)

    def _check(self, node: int, time: int) -> str | None:
        """The value that this step's filter looked for, if the node passed the test."""
        arena, mode = self._arena, self._filters[time]
        if mode == Filter.NONE or not arena.is_entity[node]:
            return None
        source, target = arena.actions[:2, arena.is_testable]
        values = arena.top_label[target]
        fit = self._value_fit[time, values]
        held = fit * arena.confidence[arena.is_testable] * (source == node)
        if mode == Filter.LACKS:
            return (
                f"not {arena.labels[values[fit.argmax()]]}"
                if fit.max() > 0.3 > held.max()
                else None
            )
        is_passed = held.max() > 0.05 * fit.max() and fit[held.argmax()] > max(
            0.3 * fit.max(), _MISFIT
        )
        return arena.labels[values[held.argmax()]] if is_passed else None

    def _is_misfit(self, action: int, name: int, time: int) -> bool:
        _, node, label, move = self._arena.actions[:, action]
        if self._scores[time, action] < IMPOSSIBLE / 2:
            return True
        if not self._arena.is_entity[node]:
            return False
        edge_fit = self._edge_fit[time, self._arena.actions[2]]
        is_wrong_edge = (
            move <= Move.BACKWARD and self._edge_fit[time, label] < _MISFIT * edge_fit.max()
        )
        return bool(is_wrong_edge or self._name_fit[time, name] < _MISFIT)


def in_words(steps: list[Step], mark_faint: bool = False) -> str:
    """Such as `man [young] -holding-> racket`, or `table <-on- cup` against an edge."""

    def sureness(confidence: float | None) -> str:
        is_marked = mark_faint and confidence is not None and confidence == faintest < _FAINT
        return f" ({confidence:.0%})" if is_marked else ""

    faintest = min(min(step["confidence"], step["relation_confidence"] or 1) for step in steps)
    parts = []
    for step in steps:
        if step["relation"] is not None:
            edge = f"{step['relation']}{sureness(step['relation_confidence'])}"
            parts.append(f"-{edge}->" if step["direction"] == "forward" else f"<-{edge}-")
        checks = f" [{', '.join(step['checks'])}]" if step["checks"] else ""
        parts.append(f"{step['label']}{sureness(step['confidence'])}{checks}")
    return " ".join(parts)
