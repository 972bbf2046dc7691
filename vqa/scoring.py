"""Accuracy by GQA's rule: an exact match, over every question that has an answer."""

import json
import math
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from reasoning.errors import InputError
from vqa.questions import Question

_Z = 1.959964  # for a 95% interval


def score(
    questions: Sequence[Question],
    predictions: Mapping[str, str],
    seen: Container[str] | None = None,
) -> dict[str, Any]:
    """Accuracies as fractions, None where no question applies. `seen` holds training images."""
    groups: dict[str, list[bool]] = defaultdict(list)
    structures: dict[str, list[bool]] = defaultdict(list)
    for question in questions:
        if question.answer is None or not question.is_balanced:
            continue
        is_right = predictions.get(question.id) == question.answer
        groups["all"].append(is_right)
        if question.structure is not None:
            groups["open" if question.structure == "query" else "binary"].append(is_right)
            structures[question.structure].append(is_right)
        if seen is not None:
            groups["seen" if question.image_id in seen else "unseen"].append(is_right)
    return {
        **_summary(groups["all"]),
        "unanswered": sum(not predictions.get(question.id) for question in questions),
        **{name: _summary(groups[name]) for name in ("binary", "open", "seen", "unseen")},
        "structural": {name: _summary(marks) for name, marks in sorted(structures.items())},
    }


def read_predictions(path: Path) -> dict[str, str]:
    try:
        rows = json.loads(path.read_bytes())
        predictions = {str(row["questionId"]): str(row["prediction"]) for row in rows}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: expected a JSON list of {{questionId, prediction}}") from error
    if len(predictions) < len(rows):
        raise InputError(f"{path}: {len(rows) - len(predictions)} question ids appear twice")
    return predictions


def _summary(marks: Sequence[bool]) -> dict[str, Any]:
    """The count, the accuracy and its Wilson interval."""
    total = len(marks)
    if not total:
        return {"questions": 0, "accuracy": None, "interval": None}
    right = sum(marks)
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    interval = [round(centre - margin, 4), round(centre + margin, 4)]
    return {"questions": total, "accuracy": right / total, "interval": interval}
