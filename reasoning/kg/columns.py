"""Which columns of a table hold the head, relation and tail, and whether it has a header."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from reasoning.errors import InputError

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


def _by_usual_titles(titles: Sequence[str], count: int) -> list[int] | None:
    plain = [re.sub(r"[\W_]", "", title) for title in titles]
    found = [[plain.index(word) for word in words.split() if word in plain] for words in _TITLES]
    return [places[0] for places in found[:count]] if all(found[:count]) else None
