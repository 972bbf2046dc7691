"""Predictions beside their questions, on disk."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vqa.data.bank import QUESTION_COLUMNS, QuestionBank, question_from
from vqa.data.questions import Question

Cells = list[list[float]]  # rows of x0, y0, x1, y1 as fractions of the image, and a weight


class Prediction(NamedTuple):
    id: str
    text: str
    confidence: float | None = None
    is_reachable: bool | None = None  # whether any walk gives the true answer
    basis: str | None = None  # what an answer about a photo rests on
    attention: Cells | None = None


class AnswerSheet:
    def __init__(self, bank: QuestionBank) -> None:
        self.bank, self._execute = bank, bank.database.execute
        self._execute(f"CREATE TABLE predictions ({', '.join(Prediction._fields)}, UNIQUE (id))")

    def add(self, predictions: Iterable[Prediction], unique_in: Path | None = None) -> None:
        """A repeated id replaces the earlier one, or is an error in the file `unique_in`."""
        rows = (
            (*plain, None if attention is None else json.dumps(attention))
            for *plain, attention in predictions
        )
        self.bank.insert("predictions", rows, len(Prediction._fields), unique_in)

    def set_attention(self, question_id: str, cells: Cells) -> None:
        query = "UPDATE predictions SET attention = ? WHERE id = ?"
        self._execute(query, (json.dumps(cells), question_id))

    def drop_unscored(self) -> None:
        """Unbalanced questions count only where a balanced one entails them."""
        self._execute(
            """DELETE FROM questions WHERE NOT is_balanced AND id NOT IN
            (SELECT value FROM questions, json_each(entailed) WHERE is_balanced)"""
        )

    def pending(self, image_id: str) -> list[Question]:
        return [q for q, prediction in self.rows("image_id = ?", image_id) if prediction is None]

    def rows(
        self, condition: str = "1", *values: object
    ) -> Iterator[tuple[Question, Prediction | None]]:
        """Each question that meets the SQL condition, once, in the files' order."""
        query = f"""SELECT {QUESTION_COLUMNS}, predictions.* FROM questions
            LEFT JOIN predictions USING (id) WHERE {condition} ORDER BY questions.rowid"""
        split = len(Question._fields)
        for row in self._execute(query, values):
            yield (
                question_from(row[:split]),
                _prediction_from(row[split:]) if row[split] is not None else None,
            )

    def attended_images(self) -> set[str]:
        query = (
            "SELECT image_id FROM questions JOIN predictions USING (id) WHERE attention NOT NULL"
        )
        return {image_id for (image_id,) in self._execute(query)}

    def is_right(self, question_id: str) -> bool | None:
        """None unless the question is there, with an answer and a prediction."""
        query = """SELECT predictions.text = answer FROM questions JOIN predictions USING (id)
            WHERE id = ?"""
        row = self._execute(query, (question_id,)).fetchone()
        return None if row is None or row[0] is None else bool(row[0])

    def predictions(self) -> Iterator[Prediction]:
        return map(_prediction_from, self._execute("SELECT * FROM predictions"))

    def count(self, condition: str = "1") -> int:
        """Of the predictions that meet the SQL condition."""
        return self.bank.value(f"SELECT count(*) FROM predictions WHERE {condition}")


def _prediction_from(row: tuple) -> Prediction:
    *plain, attention = row
    return Prediction(*plain)._replace(attention=attention and json.loads(attention))
