"""A table with a row for each entity. Its columns are relations, or literals if numbers."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterator

from reasoning.errors import InputError
from reasoning.kg.cells import Literals, as_number
from reasoning.kg.columns import Choice, Column, Opening, Schema, listed, named_places
from reasoning.kg.extras import Extras, Triple
from reasoning.kg.tables import ENOUGH_TO_TELL, Table
from reasoning.kg.titles import HEAD, RELATION, TAIL

log = logging.getLogger(__name__)
_KEY = Column("entity", "id name key entity title *id *name")
_NAME = Column("name", "name fullname title")
_CODE = Column("code", "*id *code *key *ref zip postcode")  # digits, but no quantity
_QUANTITY = re.compile(r"(?!0\d+$)[-+−($€£¥ ]*\.?\d[\d\s.,'’:/eETZ+-]*[%$€£¥)]?")
_NEARLY_ALL = 0.8


def find_key(table: Table) -> int | None:
    """The place of the entities' column, if the table is of this kind."""
    opening, layout = table.opening, table.layout
    try:
        named = named_places(opening.first, layout)
    except InputError as error:
        raise table.question(str(error)) from error
    if named or layout.header is False or not _has_free_titles(opening):
        return named[0] if len(named) == 1 else None
    usual, start = opening.find(_KEY), opening.titled[0]
    if start and not all(map(str.isdecimal, opening.cells(start - 1))):
        usual.insert(0, start - 1)  # a DataFrame's index of names
    places = sorted({*usual, *[start] * (not usual or not _are_quantities(opening.cells(start)))})
    key = next((place for place in places if _is_unique(opening.cells(place))), None)
    is_long, count = len(opening.below) > ENOUGH_TO_TELL, len(opening.titled)
    if key is None or (key not in usual and not is_long and not (layout.header and count > 3)):
        return None
    is_numbered = all(map(str.isdecimal, opening.cells(key))) and not opening.find(_NAME)
    could_be_triples = (is_numbered and count > 3) or (key not in usual and count == 3)
    if could_be_triples and (layout.header or count > 3):
        raise table.question("cannot tell whether a row is a triple, or describes one entity")
    return key if key in usual or count > 3 else None


def read_wide(table: Table, key: int, extras: Extras) -> Iterator[Triple]:
    opening = table.opening
    others = [place for place in opening.titled if place != key]
    name = next(iter(opening.find(_NAME, others)), None)
    codes = opening.find(_CODE, others)
    kinds = {
        place: "name" if place == name
        else "literal" if place not in codes and _are_quantities(opening.cells(place))
        else "relation"
        for place in others
    }  # fmt: skip
    schema = Schema([_KEY, *map(Column, kinds.values())], required=1, untitled=1)
    literals, unread = Literals(), Counter[str]()
    for entity, *cells in table.read(schema, Choice([key, *others], has_header=True)):
        for (place, kind), cell in zip(kinds.items(), cells, strict=True):
            if not cell:
                continue
            if kind == "relation":
                yield entity, opening.first[place], cell
            elif kind == "name":
                extras.labels[entity] = cell
            elif math.isnan(value := literals.read(cell, table.place)):
                unread[opening.first[place]] += 1
            else:
                extras.literals.append((entity, opening.first[place], value))
    if unread:
        log.warning(
            "%s: left out %d cells of %s that are not like 1815, -0.5 or 2024-05-31",
            table.name, unread.total(), listed(unread),
        )  # fmt: skip


def _has_free_titles(opening: Opening) -> bool:
    """Whether the first row reads as a header, and not as that of triples."""
    titled, bare = opening.titled, Opening(opening.first)
    relation = RELATION._replace(titles=RELATION.titles.partition("|")[0])
    if len(titled) < 2 or bare.find(relation if len(titled) > 3 else RELATION):
        return False
    if bare.find(HEAD) and bare.find(TAIL):
        return False
    return not math.isfinite(as_number(opening.first[titled[0]])) and not any(
        opening.first[place] in opening.cells(place) for place in titled
    )


def _is_unique(cells: list[str]) -> bool:
    return len(set(cells)) > _NEARLY_ALL * len(cells)


def _are_quantities(cells: list[str]) -> bool:
    return 2 * sum(bool(_QUANTITY.fullmatch(cell)) for cell in cells) > len(cells)
