"""The one table reader. It says which columns it reads, and asks where a guess could be wrong."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from statistics import median_high
from typing import Any

from reasoning.errors import InputError
from reasoning.kg.cells import as_text
from reasoning.kg.columns import (
    Choice,
    Layout,
    Opening,
    Schema,
    choose_columns,
    has_a_usual_title,
    is_known_header,
    listed,
)
from reasoning.kg.rows import Row, read_rows
from reasoning.kg.sheets import SHEET_SUFFIXES, read_sheets

log = logging.getLogger(__name__)
ENOUGH_TO_TELL = 20  # rows; among fewer, what recurs is no sign of anything
_TITLE_ROWS, _SAMPLED_ROWS = 10, 1000

Data = Any  # a path, a DataFrame, or rows
Record = Sequence[str]


def is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


class Table:
    """Its rows, each cut to the schema's columns, with "" for those it lacks. It is read once.

    `layout` is None for a file that no option speaks of.
    """

    def __init__(self, data: Data, schema: Schema, layout: Layout | None = None) -> None:
        self.schema, self._has_options = schema, layout is not None
        self.layout, self.name = layout or Layout(), str(data) if is_path(data) else "the data"
        self._place = f"{data}:" if is_path(data) else "row "
        self._rows = self._open(data)
        self._sample = list(islice(self._rows, _SAMPLED_ROWS))
        if is_path(data):
            self._skip_titles()
        self._number, first = self._sample[0] if self._sample else (0, [])
        self.opening = Opening(first, [cells for _, cells in self._sample[1:]])
        self._count = 0
        self._unconfirmed: set[str] = set()  # the first row's names, until one occurs again

    @property
    def place(self) -> str:
        """Of the row last read."""
        return f"{self._place}{self._number}"

    def __iter__(self) -> Iterator[Record]:
        return self.read(self.schema, self.choose()) if self.opening.first else iter(())

    def choose(self) -> Choice:
        try:
            return choose_columns(self.opening, self.schema, self.layout)
        except InputError as error:
            raise self.question(str(error)) from error

    def question(self, doubt: str, choice: str = "") -> InputError:
        """An error that says how to settle the columns."""
        titles = ", ".join(column.name for column in self.schema.columns[: self.schema.untitled])
        advice = f"give it a header row with the titles {titles}"
        if self._has_options:
            advice = f"choose with --columns {choice or self.schema.choice}"
        return InputError(f"{self.place}: {doubt}; {advice}")

    def read(
        self, schema: Schema, choice: Choice, take: Callable[[Record], bool] = lambda record: False
    ) -> Iterator[Record]:
        """A row with a required cell empty is counted and left out, unless `take` has a use."""
        self._report(schema, choice)
        first, required = self.opening.first, schema.required
        header = first if choice.has_header else None
        places = [-1 if place is None else place for place in choice.places]
        least, has_all = max(places[:required]) + 1, min(places) >= 0
        width = max(places + (self.opening.titled if header else [])) + 1
        pick = itemgetter(*places) if places[1:] else itemgetter(slice(places[0], least))
        # Without a header, columns that were left empty in the first row cannot be counted.
        is_open, blank, count = not header and bool(self.layout.columns), [], 0
        unconfirmed = set()
        if not header and self.layout.header is None:
            unconfirmed = {first[place] for place in places[:required] if place < len(first)}
        for number, cells in chain(self._sample, self._rows):
            self._number = number
            if cells == header:  # also further down, where files were joined
                continue
            if len(cells) != width or not has_all:
                if len(cells) < least or (any(cells[width:]) and not is_open):
                    wanted = least if len(cells) < least else width
                    raise InputError(f"{self.place}: expected {wanted} columns, found {len(cells)}")
                cells = cells + [""] * max(1, width + 1 - len(cells))  # -1 picks an empty one
            record = pick(cells)
            if "" in record and "" in record[:required]:
                if not take(record):
                    blank.append(number)
                continue
            if unconfirmed and count and not unconfirmed.isdisjoint(record):
                unconfirmed = set()
            count += 1
            yield record
        self._count, self._unconfirmed = count, unconfirmed
        self._report_blank(blank)

    def check_first_row(self) -> None:
        """After reading a table whose names recur: a row whose names do not may be a header."""
        first = self.opening.first
        if self._unconfirmed and (
            self._count > ENOUGH_TO_TELL or has_a_usual_title(first, self.schema)
        ):
            self._number = self._sample[0][0]
            doubt = f"no name in the first row ({listed(first)}) occurs again"
            if not self._has_options:
                raise self.question(doubt)
            raise InputError(
                f"{self.place}: {doubt}; pass --header if it is a header, or else --no-header"
            )

    def _open(self, data: Data) -> Iterator[Row]:
        if is_path(data) and Path(data).suffix.lower() in SHEET_SUFFIXES:
            return iter(self._choose_sheet(read_sheets(Path(data))))
        if is_path(data):
            return read_rows(Path(data), by_spaces=self.schema.untitled > 1)
        if not isinstance(data, Iterable):
            raise InputError(f"expected a path, a DataFrame or rows, not {type(data).__name__}")
        self.layout = self.layout._replace(header=hasattr(data, "itertuples"))
        return _frame_rows(data) if self.layout.header else _text_rows(data)

    def _choose_sheet(self, sheets: dict[str, list[Row]]) -> list[Row]:
        if len(sheets) < 2:
            return next(iter(sheets.values()), [])
        headed = [name for name, rows in sheets.items() if self._header_among(rows) is not None]
        found = headed or [name for name, rows in sheets.items() if _usual_width(rows) > 1]
        if len(found) != 1:
            raise InputError(
                f"{self.name}: cannot tell which of the sheets {listed(found or sheets)} to read; "
                "save it as a file of its own"
            )
        others = listed(name for name in sheets if name not in found)
        log.warning("%s: read the sheet %s; ignored %s", self.name, listed(found), others)
        return sheets[found[0]]

    def _header_among(self, rows: list[Row]) -> int | None:
        """The place of a known header that has only narrower rows, or remarks, above it."""
        widest = 0
        for place, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
            if _filled(cells) > widest and is_known_header(cells, self.schema, self.layout):
                return place
            widest = max(widest, 0 if cells[0].startswith("#") else _filled(cells))
        return None

    def _skip_titles(self) -> None:
        rows = self._sample
        if (start := self._header_among(rows)) is None:
            start, usual = 0, _usual_width(rows)
            for _, cells in rows[:_TITLE_ROWS]:
                is_remark = cells[0].startswith("#") and _filled(cells) != usual
                if not is_remark and _filled(cells) >= min(usual, self.schema.required):
                    break
                start += 1
        if start:
            skipped = listed(" ".join(cells).strip() for _, cells in rows[:start])
            log.warning("%s: left out %s above the table: %s", self.name, _rows(start), skipped)
            del rows[:start]

    def _report(self, schema: Schema, choice: Choice) -> None:
        first = self.opening.first

        def title(place: int) -> str:
            return listed([first[place]]) if choice.has_header else f"column {place + 1}"

        used = [
            f"{column.name} from {title(place)}"
            for column, place in zip(schema.columns, choice.places, strict=False)
            if place in self.opening.titled
        ]
        kept = choice.places[: len(schema.columns)]  # any others are only looked at
        ignored = [title(place) for place in self.opening.titled if place not in kept]
        if ignored:
            log.warning("%s: %s; ignored %s", self.name, ", ".join(used), ", ".join(ignored))
        else:
            log.info("%s: %s", self.name, ", ".join(used))

    def _report_blank(self, numbers: list[int]) -> None:
        if not numbers:
            return
        where = f"{self._place}{numbers[0]}"
        if len(numbers) > self._count:
            raise InputError(f"{where}: a cell is empty here, as in most rows; fill them in")
        log.warning("left out %s with an empty cell, first at %s", _rows(len(numbers)), where)


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count > 1)}"


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _usual_width(rows: list[Row]) -> int:
    return median_high([_filled(cells) for _, cells in rows[:_SAMPLED_ROWS]] or [0])


def _frame_rows(frame: Any) -> Iterator[Row]:
    yield 0, list(map(as_text, frame.columns))
    yield from _text_rows(frame.astype(object).where(frame.notna(), None).itertuples(index=False))


def _text_rows(rows: Iterable[Any]) -> Iterator[Row]:
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | dict) or not isinstance(row, Iterable):
            raise InputError(f"row {number}: expected a sequence of cells, not {row!r:.80}")
        yield number, list(map(as_text, row)) or [""]
