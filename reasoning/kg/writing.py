"""Results as CSV that is safe to open in a spreadsheet, and vectors for other programs."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from reasoning.errors import InputError
from reasoning.files import replacing

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def write_rows(
    file: TextIO, titles: Sequence[str], rows: Iterable[Mapping[str, Any]], separator: str = ","
) -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(titles)
    writer.writerows([_cell(row[title]) for title in titles] for row in rows)


def save_rows(path: Path, titles: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    check_name(path)
    # Without the byte-order mark, Excel garbles accents.
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        write_rows(file, titles, rows, _SEPARATORS[path.suffix.lower()])


def save_vectors(path: Path, ids: Sequence[str], vectors: np.ndarray) -> None:
    if path.suffix.lower() != ".npz":
        check_name(path, ".npz")
        titles = ["id", *map(str, range(vectors.shape[1]))]
        rows = ((name, *vector.tolist()) for name, vector in zip(ids, vectors, strict=True))
        save_rows(path, titles, (dict(zip(titles, row, strict=True)) for row in rows))
        return
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, ids=np.array(ids), vectors=vectors)


def check_name(path: Path, *others: str) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, *others):
        raise InputError(f"{path}: the name must end in {' or '.join([*_SEPARATORS, *others])}")


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value
