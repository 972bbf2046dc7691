"""Which columns of a table hold the head, relation and tail, and whether it has a header."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from reasoning.errors import InputError
from reasoning.kg.tables import OPENING_ROWS, Row, read_rows

_TITLES = (
    "head h subject subj s source src from entity1 e1 node1 start",
    "relation rel r predicate pred p relationship property edge type",
    "tail t object obj o target dst destination to entity2 e2 node2 end",
    "label truth true",
)


class Layout(NamedTuple):
    """What the user said of a table. The rest is read from its first row."""

    columns: Sequence[str] = ()  # titles, or numbers from 1
    header: bool | None = None


def find_columns(first: Sequence[str], layout: Layout, count: int) -> tuple[list[int], bool]:
    """The places of `count` columns, and whether the first row is a header."""
    wanted = [str(column).strip() for column in layout.columns]
    if wanted and len(wanted) != count:
        raise InputError(f"name {count} columns, not {len(wanted)}")
    titles = [title.casefold() for title in first]
    if wanted and all(column.casefold() in titles for column in wanted) and not _numbers(wanted):
        return [titles.index(column.casefold()) for column in wanted], True
    usual = None if layout.header is False else _by_usual_titles(titles, count)
    is_header = usual is not None or bool(layout.header)
    if wanted:
        if not _numbers(wanted) or not all(0 < int(column) <= len(first) for column in wanted):
            raise InputError(f"no columns {', '.join(wanted)}; there are {', '.join(first)}")
        return [int(column) - 1 for column in wanted], is_header
    if usual is None and len(first) != count:
        advice = "; choose with --columns" if len(first) > count else ""
        raise InputError(f"expected {count} columns, found {len(first)}{advice}")
    return usual or list(range(count)), is_header


def _numbers(columns: Sequence[str]) -> bool:
    return all(map(str.isdecimal, columns))


def titled_rows(path: Path, titles: Sequence[str], required: int) -> Iterator[Row]:
    """A cell for each column, of which the first few are required. `titles` has each one's usual.

    With a header, columns are found by title. Without one, they stand in this order.
    """
    rows, columns, most = below_titles(read_rows(path), titles[:required]), None, len(titles)
    for number, cells in rows:
        if columns is None:
            columns = _places(cells, titles)
            if all(place >= 0 for place in columns[:required]):
                most = len(cells)
                continue
            columns = list(range(len(titles)))
        picked = [cells[place] if 0 <= place < len(cells) else "" for place in columns]
        if len(cells) > most or not all(picked[:required]):
            names = ", ".join(words.split()[0] for words in titles)
            raise InputError(f"{path}:{number}: expected the columns {names}, or such a header")
        yield number, picked


def below_titles(rows: Iterator[Row], titles: Sequence[str] = _TITLES[:3]) -> Iterator[Row]:
    """From the header on, if one with the usual titles stands below a few narrower rows."""
    opening = list(islice(rows, OPENING_ROWS))
    for place, (_, cells) in enumerate(opening):
        is_widest = all(sum(map(bool, above)) < len(cells) for _, above in opening[:place])
        if is_widest and min(_places(cells, titles)) >= 0:
            return chain(opening[place:], rows)
    return chain(opening, rows)


def _by_usual_titles(titles: Sequence[str], count: int) -> list[int] | None:
    places = _places(titles, _TITLES[:count])
    return places if min(places) >= 0 else None


def _places(cells: Sequence[str], titles: Sequence[str]) -> list[int]:
    """Of each column by its usual titles, or -1. "Item ID" counts as "item"."""
    plain = [re.sub(r"(?<=\w{3})[ _]?id$|[\W_]", "", cell.casefold()) for cell in cells]
    found = ([plain.index(word) for word in words.split() if word in plain] for words in titles)
    return [places[0] if places else -1 for places in found]
