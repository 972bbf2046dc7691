"""GQA's metrics, by their official definitions. Every question counts."""

from collections import defaultdict
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from reasoning.graph import Graph
from vqa.data.questions import Question
from vqa.data.scoring import credit
from vqa.evaluation.formats import Choices
from vqa.evaluation.sheet import AnswerSheet, Cells, Prediction
from vqa.evaluation.tallies import CalibrationError, Distribution, Mean

SCORED = "is_balanced AND answer IS NOT NULL"
BREAKDOWNS = ("type", "basis", "structural", "semantic", "steps", "words")
_PARTS = ("binary", "open", "seen", "unseen", "where_reachable")
_IN_COMMON = ("color", "material", "shape")


def score(
    sheet: AnswerSheet,
    seen: Container[str] | None = None,  # the images trained on
    choices: Iterable[Choices] = (),
    true_graphs: Iterable[tuple[str, Graph]] = (),
) -> dict[str, Any]:
    """Shares are fractions. A figure that lacks its data is None."""
    overall, reachable, distribution, calibration = (
        Mean(),
        Mean(),
        Distribution(),
        CalibrationError(),
    )
    parts = {name: Mean() for name in _PARTS}
    breakdowns: dict[str, dict[Any, Mean]] = {name: defaultdict(Mean) for name in BREAKDOWNS}
    for question, prediction in sheet.rows(SCORED):
        text = prediction.text if prediction else ""
        earned = credit(text, question.answer, question.answers)
        overall.add(earned)
        for name, key in zip(BREAKDOWNS, _breakdown_keys(question, prediction), strict=True):
            if key is not None:
                breakdowns[name][key].add(earned)
        if question.structural is not None:
            parts["open" if question.structural == "query" else "binary"].add(earned)
        if seen is not None:  # so these are the agent's own answers
            parts["seen" if question.image_id in seen else "unseen"].add(earned)
            reachable.add(is_reachable := bool(prediction and prediction.is_reachable))
            if is_reachable:
                parts["where_reachable"].add(earned)
        if question.group is not None:
            distribution.add(question.group, str(question.answer), text)
        if prediction and prediction.confidence is not None:
            calibration.add(prediction.confidence, earned)

    validity, plausibility = _sensible(sheet, choices)
    tallies: dict[str, Mean | Distribution | CalibrationError] = {
        "consistency": _consistency(sheet),
        "validity": validity,
        "plausibility": plausibility,
        "distribution": distribution,
        "grounding": _grounding(sheet, true_graphs),
        "reachable": reachable,
        "calibration_error": calibration,
    }
    return {
        **overall.as_accuracy(),
        "unanswered": _unanswered(sheet),
        **{name: part.as_accuracy() for name, part in parts.items()},
        **{name: tally.figure for name, tally in tallies.items()},
        "based_on": {name: tally.count for name, tally in tallies.items()},
        **{
            name: {str(key): table[key].as_accuracy() for key in sorted(table)}
            for name, table in breakdowns.items()
        },
    }


def _breakdown_keys(question: Question, prediction: Prediction | None) -> tuple:
    basis, words = prediction and prediction.basis, len(question.text.split())
    return question.type, basis, question.structural, question.semantic, question.steps, words


def _unanswered(sheet: AnswerSheet) -> int:
    return sheet.bank.value(
        """SELECT count(*) FROM questions LEFT JOIN predictions USING (id)
        WHERE (is_balanced OR answer IS NULL) AND ifnull(predictions.text, '') = ''"""
    )


def _consistency(sheet: AnswerSheet) -> Mean:
    """Empty if an entailed question is missing: those at hand would be a biased few."""
    consistency = Mean()
    for question, _ in sheet.rows(f"{SCORED} AND entailed NOT NULL AND predictions.text = answer"):
        accuracies = list(map(sheet.is_right, question.entailed))
        if None in accuracies:
            return Mean()
        consistency.add(accuracies.count(True) / len(accuracies))
    return consistency


def _sensible(sheet: AnswerSheet, choices: Iterable[Choices]) -> tuple[Mean, Mean]:
    """Validity and plausibility."""
    means = Mean(), Mean()
    for question_id, *lists in choices:
        for question, prediction in sheet.rows(f"id = ? AND {SCORED}", question_id):
            is_common = "Common" in (question.detailed or "")
            for mean, answers in zip(means, lists, strict=True):
                mean.add(
                    bool(prediction and prediction.text in (_IN_COMMON if is_common else answers))
                )
    return means


def _grounding(sheet: AnswerSheet, true_graphs: Iterable[tuple[str, Graph]]) -> Mean:
    grounding, condition = Mean(), f"{SCORED} AND regions NOT NULL AND attention NOT NULL"
    for image_id, graph in true_graphs:
        if graph.node_keys is None or graph.boxes is None or graph.canvas is None:
            continue
        boxes = dict(zip(graph.node_keys, graph.boxes / np.tile(graph.canvas, 2), strict=True))
        for question, prediction in sheet.rows(f"image_id = ? AND {condition}", image_id):
            keys = question.regions or ()
            if prediction and all(key in boxes for key in keys):
                regions = np.array([boxes[key] for key in keys]).reshape(-1, 4)
                grounding.add(_attention_inside(prediction.attention or [], regions))
    return grounding


def _attention_inside(attention: Cells, regions: np.ndarray) -> float:
    """Over all cells and regions, the cell's weight times its share that lies in the region."""
    cells = np.array(attention).reshape(-1, 1, 5)
    low, high = cells[..., :2], cells[..., 2:4]
    overlap = (np.minimum(high, regions[:, 2:]) - np.maximum(low, regions[:, :2])).clip(0)
    return float((cells[..., 4] * overlap.prod(-1) / (high - low).prod(-1).clip(1e-12)).sum())
