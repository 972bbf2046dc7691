"""Running totals, each of which ends as one figure, or as None if nothing was added."""

import math
from collections import Counter, defaultdict
from typing import Any

_Z = 1.959964  # for a 95% interval
_CALIBRATION_BINS = 15


class Mean:
    def __init__(self) -> None:
        self.count, self.total = 0, 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value

    @property
    def figure(self) -> float | None:
        return self.total / self.count if self.count else None

    def as_accuracy(self) -> dict[str, Any]:
        """The count, the share that is right and its Wilson interval."""
        interval = None
        if count := self.count:
            centre = (self.total + _Z**2 / 2) / (count + _Z**2)
            spread = self.total * (count - self.total) / count + _Z**2 / 4
            margin = _Z * math.sqrt(spread) / (count + _Z**2)
            interval = [round(centre - margin, 4), round(centre + margin, 4)]
        return {"questions": count, "accuracy": self.figure, "interval": interval}


class Distribution:
    """Chi-square between predicted and true answers in each group, weighted by size, over 100."""

    def __init__(self) -> None:
        self.count = 0
        self._true: dict[str, Counter[str]] = defaultdict(Counter)
        self._predicted: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, group: str, answer: str, prediction: str) -> None:
        self.count += 1
        self._true[group][answer] += 1
        self._predicted[group][prediction] += 1

    @property
    def figure(self) -> float | None:
        total = sum(
            answers.total() * (self._predicted[group][answer] - expected) ** 2 / expected
            for group, answers in self._true.items()
            for answer, expected in answers.items()
        )
        return total / self.count / 100 if self.count else None


class CalibrationError:
    """The gap between confidence and accuracy in bins of equal width, weighted by their sizes."""

    def __init__(self) -> None:
        self.count = 0
        self._gaps = [0.0] * _CALIBRATION_BINS

    def add(self, confidence: float, earned: float) -> None:
        self.count += 1
        bin_ = min(int(confidence * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)
        self._gaps[bin_] += confidence - earned

    @property
    def figure(self) -> float | None:
        return sum(map(abs, self._gaps)) / self.count if self.count else None
