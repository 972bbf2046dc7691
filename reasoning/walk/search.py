"""The single best walk to each finish, found exactly (Viterbi), to show as the explanation."""

import numpy as np

from reasoning.walk.environment import Arena


class BestWalks:
    def __init__(self, arena: Arena, scores: np.ndarray) -> None:
        """`scores` is [steps, actions], for one walk in one arena."""
        self._source, self._target = arena.actions[:2]
        self._prefixes, self._reached = [], []
        nodes = np.full(len(arena.presence), -np.inf, dtype=np.float32)
        nodes[arena.hub] = 0
        for step_scores in scores:
            self._prefixes.append(nodes[self._source] + step_scores)
            nodes = np.full_like(nodes, -np.inf)
            np.maximum.at(nodes, self._target, self._prefixes[-1])
            self._reached.append(nodes)
        self.end_scores = nodes  # [nodes] of the best walk that finishes on each
        self.finish_scores = self._prefixes[-1]  # [actions] likewise

    def reaching(self, step: int) -> np.ndarray:
        """[nodes] the score of the best walk that is on each after this step."""
        return self._reached[step]

    def finishing_with(self, allowed: np.ndarray) -> list[int]:
        """The actions of the best walk whose last action is in the [actions] mask."""
        walk = []
        for prefixes in reversed(self._prefixes):
            walk.append(int(np.where(allowed, prefixes, -np.inf).argmax()))
            allowed = self._target == self._source[walk[-1]]
        return walk[::-1]
