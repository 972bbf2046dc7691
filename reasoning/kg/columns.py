"""Which columns of a table hold what, and whether it has a header."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from reasoning.errors import InputError
from reasoning.kg.cells import as_text

# What may follow a title's word. Of `Item ID` and `Item name`, the earlier here is read.
_ENDINGS = ["", *"id code key uri iri number no nr num ref name label entity node".split()]
_LEAST_TELLING = 4  # letters; a shorter title might as well be a name


class Layout(NamedTuple):
    """What the user said of a table. The rest is read from its first rows."""

    columns: Sequence[str] = ()  # titles, or numbers from 1
    header: bool | None = None


class Column(NamedTuple):
    name: str
    # Groups of usual titles, parted by "|". The first group that a header has any of decides, and
    # two of one group are a question for the user. "*id" is any title whose last word is "id".
    titles: str = ""
    fits: Callable[[list[str]], bool] = lambda cells: True  # tests those of the last group


MEASURE = Column("measure", "weight count score rank rating price date time timestamp")


class Schema(NamedTuple):
    columns: Sequence[Column]
    required: int  # the first so many
    untitled: int  # so many may stand in this order without a header
    choice: str = ""  # what to pass to --columns


class Opening(NamedTuple):
    """A table's first row, and some below it."""

    first: list[str]
    below: Sequence[list[str]] = ()

    @property
    def titled(self) -> list[int]:
        return [place for place, cell in enumerate(self.first) if cell]

    def cells(self, place: int) -> list[str]:
        """Those of a column that hold anything, below the first row."""
        rows = (row for row in self.below if row != self.first)
        return [row[place] for row in rows if place < len(row) and row[place]]

    def find(self, column: Column, among: Iterable[int] | None = None) -> list[int]:
        """The places that are titled as this column; if there are rows, those that fit it too."""
        places, groups = list(self.titled if among is None else among), column.titles.split("|")
        for group in groups:
            found = set()
            for word in group.split():
                ranks = {
                    place: rank
                    for place in places
                    if (rank := _rank(self.first[place], word)) is not None
                    and (group != groups[-1] or not self.below or column.fits(self.cells(place)))
                }
                found |= {place for place, rank in ranks.items() if rank == min(ranks.values())}
            if found:
                return sorted(found)
        return []


class Choice(NamedTuple):
    places: Sequence[int | None]  # of each of the schema's columns
    has_header: bool
    is_guess: bool = False  # whether their order was taken on trust


def is_known_header(cells: list[str], schema: Schema, layout: Layout) -> bool:
    """Whether it has the titles that the user named, or else the usual ones."""
    if _named_by_title(cells, layout) is not None:
        return True
    free, opening = {place for place, cell in enumerate(cells) if cell}, Opening(cells)
    for column in schema.columns[: schema.required]:
        if layout.header is False or not (found := opening.find(column, free)):
            return False
        free.remove(found[0])
    return True


def has_a_usual_title(cells: list[str], schema: Schema) -> bool:
    words = (word for column in schema.columns for word in column.titles.split())
    telling = " ".join(word for word in words if len(word) >= _LEAST_TELLING)
    return bool(Opening(cells).find(Column("", telling)))


def choose_columns(opening: Opening, schema: Schema, layout: Layout) -> Choice:
    """Or else an error that says what is unclear."""
    has_header = bool(layout.header) or is_known_header(opening.first, schema, layout)
    named = named_places(opening.first, layout)
    if named and not schema.required <= len(named) <= len(schema.columns):
        raise InputError(f"expected {schema.required} columns to be named, not {len(named)}")
    places: list[int | None] = [*named, *[None] * (len(schema.columns) - len(named))]
    if has_header:
        _find_by_title(opening, schema, places)
    lacking = [n for n in range(schema.required) if places[n] is None]
    if not lacking:
        return Choice(places, has_header)
    if all(place is None for place in places):
        return Choice(_in_order(opening, schema, has_header), has_header, is_guess=True)
    # What is left over may be what is lacking, if the user vouches for the header or its titles do.
    free, titles = (
        [place for place in opening.titled if place not in places],
        Opening(opening.first),
    )
    is_titled = all(titles.find(schema.columns[n], free) for n in lacking)
    if len(free) != len(lacking) or titles.find(MEASURE, free) or not (layout.header or is_titled):
        name = schema.columns[lacking[0]].name
        raise InputError(f"cannot tell which of {listed(opening.first)} is the {name}")
    for n, place in zip(lacking, free, strict=True):
        places[n] = place
    return Choice(places, has_header, is_guess=True)


def named_places(first: list[str], layout: Layout) -> list[int]:
    if (places := _named_by_title(first, layout)) is None:
        wanted = _wanted(layout)
        if not all(n.isdecimal() and len(n) < 9 and 0 < int(n) <= len(first) for n in wanted):
            raise InputError(f"no columns {listed(wanted)}; there are {listed(first)}")
        places = [int(number) - 1 for number in wanted]
    if len(set(places)) < len(places):
        raise InputError("a column is named twice")
    return places


def listed(cells: Iterable[str], most: int = 12) -> str:
    """For a message of one line."""
    shown = [repr(cell[:40]) for cell in cells if cell]
    return ", ".join(shown[:most]) + f" and {len(shown) - most} more" * (len(shown) > most)


def _wanted(layout: Layout) -> list[str]:
    columns = layout.columns
    return list(map(as_text, columns.split(",") if isinstance(columns, str) else columns))


def _named_by_title(first: list[str], layout: Layout) -> list[int] | None:
    wanted, titles = [name.casefold() for name in _wanted(layout)], [c.casefold() for c in first]
    if all(map(str.isdecimal, wanted)) or not set(wanted) <= set(titles):
        return None
    return list(map(titles.index, wanted))


def _find_by_title(opening: Opening, schema: Schema, places: list[int | None]) -> None:
    for n, column in enumerate(schema.columns):
        free = [place for place in opening.titled if place not in places]
        if places[n] is None and (found := opening.find(column, free)):
            if len(found) > 1:
                rivals = listed(opening.first[place] for place in found)
                raise InputError(f"cannot tell which of {rivals} is the {column.name}")
            places[n] = found[0]


def _in_order(opening: Opening, schema: Schema, has_header: bool) -> list[int | None]:
    # A table may start to the right of empty columns, or of a DataFrame's untitled index.
    titled = opening.titled or [0]
    start = titled[0]
    if not has_header:
        start = next((place for place in range(start) if opening.cells(place)), start)
    if titled[-1] - start >= schema.untitled:
        names = ", ".join(column.name for column in schema.columns[: schema.required])
        raise InputError(f"cannot tell which of {listed(opening.first)} are the {names}")
    if (count := len(opening.first) - start) < schema.required:
        raise InputError(f"expected {schema.required} columns, found {count}")
    return [start + n if n < schema.untitled else None for n in range(len(schema.columns))]


def _rank(title: str, word: str) -> int | None:
    """How plainly the title says the word, from 0; None if it does not."""
    # Neo4j's `type(r)` and `:START_ID(Person)`, and RecBole's `item_id:token`.
    title = re.sub(r"\(.*|:(token|float)\w*$", "", title[:80])
    parts = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).casefold())
    if word.startswith("*"):
        return 0 if parts[-1:] == [word[1:]] else None
    ending = (plain := "".join(parts)).removeprefix(word)
    return _ENDINGS.index(ending) if plain.startswith(word) and ending in _ENDINGS else None
