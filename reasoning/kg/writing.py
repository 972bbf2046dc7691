"""Results as CSV that is safe to open in a spreadsheet, and vectors for other programs."""

import csv
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np

from reasoning.errors import InputError
from reasoning.files import replacing
from reasoning.kg.folders import data_files
from reasoning.kg.tables import Data
from reasoning.outputs import Kind, check_output

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_OCCASIONAL = ("query", "why")
_LONGEST_HEADER = 1 << 20


def write_rows(
    file: TextIO, titles: Sequence[str], rows: Iterable[Mapping[str, Any]], separator: str = ","
) -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(titles)
    writer.writerows([_cell(row[title]) for title in titles] for row in rows)


def table_of(titles: Sequence[str]) -> Kind:
    """Known by its header, whether or not that has the columns that only some runs give."""
    wanted = [title for title in titles if title not in _OCCASIONAL]
    return Kind(
        f"a table of {', '.join(wanted)}",
        lambda path: [title for title in _header(path) if title not in _OCCASIONAL] == wanted,
    )


def _holds_vectors(path: Path) -> bool:
    if is_zipfile(path):
        with suppress(BadZipFile), ZipFile(path) as archive:
            return sorted(archive.namelist()) == ["ids.npy", "vectors.npy"]
    return len(titles := _header(path)) > 1 and titles == _vector_titles(len(titles) - 1)


VECTORS = Kind("vectors", _holds_vectors)


def check_results(
    path: Path, kind: Kind, inputs: Iterable[Data] = (), trained_on: Container[str] = ()
) -> None:
    """Whether they may be written there. Of a folder of inputs, the data files count."""
    suffixes = [*_SEPARATORS, *[".npz"] * (kind is VECTORS)]
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    check_output(path, kind, data_files(*inputs), trained_on=trained_on)


def save_rows(path: Path, titles: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    check_results(path, table_of(titles))
    _save_table(path, titles, rows)


def save_vectors(path: Path, ids: Sequence[str], vectors: np.ndarray) -> None:
    check_results(path, VECTORS)
    if path.suffix.lower() != ".npz":
        titles = _vector_titles(vectors.shape[1])
        rows = ((name, *vector.tolist()) for name, vector in zip(ids, vectors, strict=True))
        _save_table(path, titles, (dict(zip(titles, row, strict=True)) for row in rows))
        return
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, ids=np.array(ids), vectors=vectors)


def _save_table(path: Path, titles: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    # Without the byte-order mark, Excel garbles accents.
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        write_rows(file, titles, rows, _SEPARATORS[path.suffix.lower()])


def _vector_titles(width: int) -> list[str]:
    return ["id", *map(str, range(width))]


def _header(path: Path) -> list[str]:
    """As it was written here."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return re.split(r"[,\t]", file.readline(_LONGEST_HEADER).rstrip("\n"))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value
