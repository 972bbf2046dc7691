"""The order in which examples are met."""

from functools import lru_cache

import numpy as np

from reasoning import team


class Epochs:
    """Each step's rows are a function of the seed, the step and the process's rank."""

    def __init__(self, count: int, size: int, seed: int) -> None:
        self._count, self._seed = count, seed
        self.steps = -(-count // (size * team.size()))  # in an epoch
        self._order = lru_cache(1)(self._shuffled)

    def __getitem__(self, step: int) -> np.ndarray:
        epoch, turn = divmod(step, self.steps)
        first = (turn * team.size() + team.rank()) % self._count
        return self._order(epoch)[first :: self.steps * team.size()]

    def _shuffled(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self._seed, epoch]).permutation(self._count)
