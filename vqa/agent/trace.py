"""One of the look-ahead policy's walks, with what each step looked for and whether it found it."""

from typing import NamedTuple

import numpy as np

from reasoning.walk.environment import Arenas, Move
from reasoning.walk.paths import IMPOSSIBLE
from reasoning.walk.plan import Filter
from reasoning.walk.policy import Scores
from reasoning.walk.readout import Evidence
from reasoning.walk.search import BestWalks
from vqa.agent.facts import Facts
from vqa.agent.steps import Step, add_step, reads_name

MISFIT = 0.02  # a label that fits a step less well than this is not what the step asked for
FAILS = -2.0  # a step that scores less did not find what it asked for


class Trace(NamedTuple):
    steps: list[Step]
    misfit: int | None = None  # the first step that is not what the question asked for
    # The rest is for a claim, which holds if its score is above its threshold.
    ends_as_claimed: bool = True
    score: float | None = None
    threshold: float | None = None


class Weighed(NamedTuple):
    """The look-ahead policy's tensors for a batch."""

    arenas: Arenas
    scores: Scores
    evidence: Evidence
    num_labels: int


class Tracer:
    """Follows the best paths of one walk of one question in a batch."""

    def __init__(self, facts: Facts, run: Weighed, row: int, walk: int) -> None:
        self._arena, self._facts = facts.arena, facts
        scores, first = run.scores, row * run.num_labels
        self.scores = scores.actions[:, run.arenas.action_graph == row, walk].cpu().numpy()
        self._edge_fit, self._backward_fit, self.name_fit, self.value_fit = (
            fit[first : first + run.num_labels, walk].T.cpu().numpy()  # [steps, labels]
            for fit in (*scores.edge_fit.unbind(1), scores.name_fit, scores.value_fit)
        )
        self._layout = scores.layout[run.arenas.node_graph == row, walk].exp().T.cpu().numpy()
        self.filters = scores.plan.filters.chosen[row, walk].tolist()
        self._directions = scores.plan.directions[row, walk].exp().cpu().numpy()
        self._score = float(run.evidence.score[row, walk])
        self._threshold = float(scores.criteria.thresholds[row, walk, 0])
        self.holds = self._score > self._threshold
        self.best = BestWalks(facts.arena, self.scores)

    def claim(self) -> Trace:
        """The best walk of all."""
        trace = self.trace(self._arena.actions[1] != self._arena.hub)
        return trace._replace(score=self._score, threshold=self._threshold)

    def until_it_fails(self) -> list[Step]:
        """The best walk's steps before the first hop that is not what was asked for."""
        steps, misfit, *_ = self.claim()
        walk = self.best.finishing_with(self._arena.actions[1] != self._arena.hub)
        hops = [
            (self.scores[time, action], self.filters[time])
            for time, action in enumerate(walk)
            if self._arena.actions[3, action] < Move.STAY and not reads_name(self._arena, action)
        ]
        # A hop that only fails its filter still counts, since it is shown without that check.
        failed = [
            n for n, (score, mode) in enumerate(hops) if score < FAILS and mode == Filter.NONE
        ]
        return steps[: min([*failed, len(steps) if misfit is None else misfit])]

    def ending_on(self, node: int) -> Trace:
        return self.trace(self._arena.actions[1] == node)

    def trace(self, last_actions: np.ndarray) -> Trace:
        """The best walk that finishes with one of these actions, without its waits."""
        arena, steps, misfits = self._arena, list[Step](), []
        for time, action in enumerate(self.best.finishing_with(last_actions)):
            node = int(arena.actions[1, action])
            name = self.wanted_name(node, time)
            add_step(steps, self._facts, action, name)
            if node == arena.hub or reads_name(arena, action):
                continue
            check = self._check(node, time)
            if check and check not in (steps[-1]["label"], *steps[-1]["checks"]):
                steps[-1]["checks"].append(check)
            if self._is_misfit(action, name, time):
                misfits.append(len(steps) - 1)
        end_fit = self.name_fit[-1, self.wanted_name(node, -1)]
        return Trace(steps, min(misfits, default=None), bool(end_fit >= MISFIT))

    def fit_of_edges(self, time: int) -> np.ndarray:
        """[actions] how far each is the relation that this step asks for, and in that direction."""
        _, _, label, move = self._arena.actions
        ahead, back = self._directions[time]
        forward_fit, backward_fit = self._edge_fit[time, label], self._backward_fit[time, label]
        return np.where(move == Move.BACKWARD, back * backward_fit, ahead * forward_fit)

    def wanted_name(self, node: int, time: int) -> int:
        """Of the node's possible names, the one that did most for this step."""
        is_own = self._arena.naming[0] == node
        names = self._arena.naming[1, is_own]
        return names[(self._arena.naming_share[is_own] * self.name_fit[time, names]).argmax()]

    def _check(self, node: int, time: int) -> str | None:
        """The value that this step's filter looked for, if the node passed the test."""
        arena, mode = self._arena, self.filters[time]
        if mode == Filter.NONE or not arena.is_entity[node]:
            return None
        if mode >= Filter.BETWEEN:
            return self._layout_check(mode, time) if self._layout[time, node] >= MISFIT else None
        source, target = arena.actions[:2, arena.is_testable]
        values = arena.top_label[target]
        fit = self.value_fit[time, values]
        held = fit * arena.confidence[arena.is_testable] * (source == node)
        if mode == Filter.LACKS:
            return (
                f"not {arena.labels[values[fit.argmax()]]}"
                if fit.max() > 0.3 > held.max()
                else None
            )
        is_passed = held.max() > 0.05 * fit.max() and fit[held.argmax()] > max(
            0.3 * fit.max(), MISFIT
        )
        return arena.labels[values[held.argmax()]] if is_passed else None

    def _layout_check(self, mode: int, time: int) -> str:
        if mode != Filter.BETWEEN:
            return Filter(mode).name.lower()
        nodes, names = self._arena.naming
        sureness = self._arena.naming_share * (self._arena.presence * self._arena.is_entity)[nodes]
        first, second = (
            self._arena.labels[names[(fit[time, names] * sureness).argmax()]]
            for fit in (self._edge_fit, self.value_fit)
        )
        return f"between {first} and {second}"

    def _is_misfit(self, action: int, name: int, time: int) -> bool:
        _, node, label, move = self._arena.actions[:, action]
        if self.scores[time, action] < IMPOSSIBLE / 2:
            return True
        if not self._arena.is_entity[node]:
            return False
        edge_fit = (self._backward_fit if move == Move.BACKWARD else self._edge_fit)[time]
        best_fit = edge_fit[self._arena.actions[2]].max()
        is_wrong_edge = move <= Move.BACKWARD and edge_fit[label] < MISFIT * best_fit
        fit = min(self.name_fit[time, name], self._layout[time, node])
        return bool(is_wrong_edge or fit < MISFIT)
