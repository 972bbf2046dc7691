"""Answers saved as they come, in a file for each process that has worked on the job."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from reasoning.files import naming_write_errors
from vqa.evaluation.sheet import Prediction


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, folder / f"{uuid.uuid4().hex}.jsonl"

    def saved(self) -> Iterator[Prediction]:
        for path in self._folder.glob("*.jsonl"):
            with path.open("rb") as file:
                for line in file:
                    with suppress(ValueError, TypeError):  # a kill can cut the last line short
                        yield Prediction(*json.loads(line))

    def save(self, predictions: Sequence[Prediction]) -> None:
        with naming_write_errors(self._file), self._file.open("a", encoding="ascii") as file:
            file.writelines(f"{json.dumps(prediction)}\n" for prediction in predictions)
