"""Triples as text, from a file, a DataFrame, a graph or any rows."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

from reasoning.errors import InputError
from reasoning.graph import Graph
from reasoning.kg.columns import Layout, below_titles, find_columns
from reasoning.kg.tables import Row, read_rows

SUFFIXES = (".txt", ".tsv", ".csv", ".nt")

Data = Any  # a path, a DataFrame, a Graph, or rows of head, relation and tail


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def folder_of(data: Data) -> Path | None:
    return Path(data) if is_path(data) and Path(data).is_dir() else None


class Records:
    """One source's rows, each cut to `count` cells, none of them empty. It can be read once."""

    def __init__(self, data: Data, layout: Layout, count: int = 3) -> None:
        self._data, self._layout, self._count = data, layout, count
        self.labels: dict[str, str] = {}  # readable names that the source itself gave
        self.may_have_header = False  # whether the first row was merely taken not to be one
        self._place = f"{data}:" if is_path(data) else "row "
        self._number = 0

    @property
    def place(self) -> str:
        """Of the row last read."""
        return f"{self._place}{self._number}"

    def __iter__(self) -> Iterator[Sequence[str]]:
        data = self._data
        if isinstance(data, Graph):
            return data.triples()
        if is_path(data) and Path(data).suffix.lower() == ".nt":
            from reasoning.kg.ntriples import read_ntriples

            return read_ntriples(Path(data), self.labels)
        if is_path(data):
            rows = read_rows(Path(data))
            return self._cut(
                rows if self._layout.header is False else below_titles(rows), self._layout
            )
        if hasattr(data, "itertuples"):
            titles = (0, list(map(str, data.columns)))
            rows = _as_text(data.astype(object).where(data.notna(), None).itertuples(index=False))
            return self._cut(chain([titles], rows), self._layout._replace(header=True))
        if not isinstance(data, Iterable):
            raise InputError(f"triples are a path, DataFrame or rows, not {type(data).__name__}")
        return self._cut(_as_text(data), self._layout._replace(header=False))

    def _cut(self, rows: Iterator[Row], layout: Layout) -> Iterator[Sequence[str]]:
        if (first := next(rows, None)) is None:
            return
        self._number, titles = first
        try:
            columns, is_header = find_columns(titles, layout, self._count)
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from error
        self.may_have_header = not is_header and layout.header is None
        pick, least = itemgetter(*columns), max(columns) + 1
        # Without a header, columns that were left empty in the first row cannot be counted.
        most = len(titles) if is_header or not layout.columns else float("inf")
        for self._number, cells in rows if is_header else chain([first], rows):
            if not least <= len(cells) <= most:
                raise InputError(
                    f"{self.place}: expected {len(titles)} columns, found {len(cells)}"
                )
            if not all(record := pick(cells)):
                raise InputError(f"{self.place}: column {columns[record.index('')] + 1} is empty")
            yield record


def read_labels(path: Path) -> dict[str, str]:
    """A names file: an id, then its readable name."""
    return {cells[0]: cells[:2][-1] for _, cells in read_rows(path)}


def find_file(folder: Path, stem: str) -> Path | None:
    found = sorted(
        path
        for path in folder.iterdir()
        if path.stem.lower() == stem and path.suffix.lower() in SUFFIXES
    )
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _as_text(rows: Iterable[Any]) -> Iterator[Row]:
    for number, row in enumerate(rows, 1):
        if isinstance(row, str) or not isinstance(row, Iterable):
            raise InputError(f"row {number}: expected a head, a relation and a tail, not {row!r}")
        yield number, ["" if cell is None else str(cell).strip() for cell in row]
