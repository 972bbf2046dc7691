"""Triples as text, from a table, RDF, a DataFrame, a graph or any rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reasoning.errors import InputError
from reasoning.graph import Graph
from reasoning.kg.cells import as_truth
from reasoning.kg.columns import MEASURE, Choice, Column, Layout, Opening, listed
from reasoning.kg.extras import Extras
from reasoning.kg.rdf import RDF_SUFFIXES, read_rdf
from reasoning.kg.tables import ENOUGH_TO_TELL, Data, Record, Table, is_path
from reasoning.kg.titles import ID, NAMES, TRIPLES, TRUTH
from reasoning.kg.wide import find_key, read_wide
from reasoning.text import plain_name

_NODE_NAMES = [Column("name", title) for title in ("name", "title")]
_FEW_RELATIONS = 8


class Records:
    """One source's true triples. It can be read once, and then has its `extras`."""

    def __init__(self, data: Data, layout: Layout | None = None) -> None:
        self.name = str(data) if is_path(data) else "the data"
        self.extras = Extras()
        self._data: Data = data.triples() if isinstance(data, Graph) else data
        self._layout, self._is_guess = layout, False
        self._table: Table | None = None

    def __iter__(self) -> Iterator[Record]:
        if is_path(self._data) and plain_name(Path(self._data)).suffix in RDF_SUFFIXES:
            return read_rdf(Path(self._data), self.extras)
        self._table = table = Table(self._data, TRIPLES, self._layout)
        if not table.opening.first:
            return iter(())
        if (key := find_key(table)) is not None:
            return read_wide(table, key, self.extras)
        choice = table.choose()
        # Rows in Python have their order by contract.
        self._is_guess = choice.is_guess and (is_path(self._data) or choice.has_header)
        return self._read(table, choice)

    def check_first_row(self) -> None:
        if self._table:
            self._table.check_first_row()

    def check_order(self, graph: Graph) -> None:
        """Of all that was read. Relations are few, and stand in one column only."""
        if not (self._table and self._is_guess and graph.num_edges > ENOUGH_TO_TELL):
            return
        heads, tails = (np.bincount(end, minlength=graph.num_nodes) > 0 for end in graph.edge_index)
        end, count = min(("head", heads.sum()), ("tail", tails.sum()), key=lambda pair: pair[1])
        relations = len(graph.edge_vocabulary)
        if relations > max(2 * count, _FEW_RELATIONS) and not (heads & tails).any():
            raise self._table.question(
                f"that gives {relations:,} relations but {count:,} {end}s, "
                "so the columns may be in another order",
                "HEAD,RELATION,TAIL, such as " + ("2,1,3" if end == "head" else "1,3,2"),
            )

    def _read(self, table: Table, choice: Choice) -> Iterator[Record]:
        has_label = choice.places[3] is not None
        count, nodes = 3 + has_label, _node_columns(table, choice)
        flags = [] if has_label or table.layout.columns else _flags(table, choice)

        def take_node(record: Record) -> bool:
            if not nodes or any(record[:3]) or not record[count]:
                return False
            if name := next(filter(None, record[count + 1 : count + len(nodes)]), None):
                self.extras.labels[record[count]] = name
            return True

        columns, places = TRIPLES.columns[:count], [*choice.places[:count], *nodes, *flags]
        schema = TRIPLES._replace(columns=[*columns, *nodes.values()], required=count)
        records = table.read(schema, choice._replace(places=places), take_node)
        return records if len(places) == 3 else self._true(table, records, has_label, flags)

    def _true(
        self, table: Table, records: Iterator[Record], has_label: bool, flags: list[int]
    ) -> Iterator[Record]:
        for head, relation, tail, *rest in records:
            for place, cell in zip(reversed(flags), reversed(rest), strict=False):
                if cell and not as_truth(cell):
                    raise table.question(
                        f"{listed([table.opening.first[place]])} is {listed([cell])}, which may "
                        "mark a false triple",
                        "HEAD,RELATION,TAIL,LABEL for labels of 1 and 0, or else without LABEL",
                    )
            if not has_label or truth_of(table, rest[0]):
                yield head, relation, tail
            else:
                self.extras.false.append((head, relation, tail))


def truth_of(table: Table, cell: str) -> bool:
    if (truth := as_truth(cell)) is None:
        raise InputError(f"{table.place}: a label is 1 or 0, not {cell!r}")
    return truth


def read_labels(path: Path) -> dict[str, str]:
    """A names file: an id, and its readable name."""
    return {record[0]: record[1] for record in Table(path, NAMES)}


def _flags(table: Table, choice: Choice) -> list[int]:
    """Columns that could be labels, by their cells or their title. A no there is a question."""
    opening = table.opening

    def could_be(place: int) -> bool:
        cells = set(opening.cells(place))
        if Opening(opening.first).find(TRUTH, [place]):
            return len(cells) == 2
        is_measure = opening.find(MEASURE, [place]) or opening.find(ID, [place])
        return bool(cells) and not is_measure and None not in map(as_truth, cells)

    return [place for place in opening.titled if place not in choice.places and could_be(place)]


def _node_columns(table: Table, choice: Choice) -> dict[int, Column]:
    """The id and the names, by place, where some rows are nodes, as in Neo4j's exports."""
    opening = table.opening
    free = [place for place in opening.titled if place not in choice.places]
    is_mixed = any(
        not any(cell for place, cell in enumerate(row) if place in choice.places)
        for row in opening.below
    )
    if not (choice.has_header and is_mixed and opening.find(ID, free)):
        return {}
    return {place: part for part in (ID, *_NODE_NAMES) for place in opening.find(part, free)[:1]}
