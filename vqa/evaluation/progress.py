"""Answers saved as they come, so that a killed run goes on where it stopped."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from reasoning.files import naming_write_errors
from vqa.evaluation.sheet import Prediction


class Progress:
    """A hidden folder beside the output, with a file for each process that has worked on it."""

    def __init__(self, output: Path, inputs: Iterable[Path], settings: object) -> None:
        """The folder is named after the inputs, so that other inputs never get these answers."""
        digest = hashlib.sha256(repr(settings).encode())
        for path in inputs:
            with suppress(OSError):  # whoever reads the file reports that
                status = path.stat()
                digest.update(repr((path.name, status.st_size, status.st_mtime_ns)).encode())
        self._output = output
        self._folder = output.with_name(f".{output.name}.{digest.hexdigest()[:16]}.progress")
        self._file = self._folder / f"{uuid.uuid4().hex}.jsonl"
        self.save([])  # an unwritable output is refused before the work, not after

    def saved(self) -> Iterator[Prediction]:
        for path in self._folder.glob("*.jsonl"):
            with path.open("rb") as file:
                for line in file:
                    with suppress(ValueError):  # a kill can cut the last line short
                        yield Prediction(*json.loads(line))

    def save(self, predictions: Sequence[Prediction]) -> None:
        with naming_write_errors(self._output):
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="ascii") as file:
                file.writelines(f"{json.dumps(prediction)}\n" for prediction in predictions)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
