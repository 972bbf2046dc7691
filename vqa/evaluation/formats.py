"""GQA's predictions, choices and attentions files."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reasoning.errors import InputError
from reasoning.files import replacing
from reasoning.outputs import Kind
from scene_graph.json_stream import stream_list, stream_records
from vqa.evaluation.sheet import AnswerSheet, Cells, Prediction

_GRID = 7


class Choices(NamedTuple):
    id: str
    valid: list[str]
    plausible: list[str]


def read_predictions(path: Path) -> Iterator[Prediction]:
    for row in stream_list(path):
        try:
            text = row["prediction"]
            yield Prediction(str(row["questionId"]), "" if text is None else str(text))
        except (KeyError, TypeError) as error:
            raise InputError(
                f"{path}: expected a JSON list of {{questionId, prediction}}"
            ) from error


PREDICTIONS = Kind("predictions", lambda path: all(islice(read_predictions(path), 10)))


def write_predictions(path: Path, sheet: AnswerSheet) -> None:
    """GQA's submission: every id once, with an empty prediction for a question that has none."""
    with replacing(path) as partial, partial.open("w", encoding="ascii") as file:
        file.write("[")
        for number, (question, prediction) in enumerate(sheet.rows()):
            row = {"questionId": question.id, "prediction": prediction.text if prediction else ""}
            file.write(f"{',' * bool(number)}\n{json.dumps(row)}")
        file.write("\n]\n")


def read_choices(path: Path) -> Iterator[Choices]:
    for question_id, record in stream_records(path):
        lists = [record.get(key) for key in Choices._fields[1:]] if isinstance(record, dict) else []
        if not lists or not all(isinstance(answers, list) for answers in lists):
            raise InputError(f"{path}: question {question_id} needs the lists valid and plausible")
        yield Choices(question_id, record["valid"], record["plausible"])


def read_attentions(path: Path) -> Iterator[tuple[str, Cells]]:
    """A grid becomes cells too. As in GQA's own script, its first index runs across."""
    across, down = np.divmod(np.arange(_GRID**2), _GRID)
    grid = np.stack([across, down, across + 1, down + 1], axis=1) / _GRID
    for row in stream_list(path):
        try:
            question_id, cells = str(row["questionId"]), np.array(row["attention"], dtype=float)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}: expected a JSON list of {{questionId, attention}}"
            ) from error
        if cells.shape == (_GRID, _GRID):
            cells = np.column_stack([grid, cells.ravel()])
        elif cells.size and (cells.shape[1:] != (5,) or not cells[:, :4].max() < 2):
            raise InputError(
                f"{path}: question {question_id}: an attention is a {_GRID}x{_GRID} grid, or rows "
                "of x0, y0, x1, y1 as fractions of the image and a weight"
            )
        yield question_id, cells.tolist()
