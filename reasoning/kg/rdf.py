"""N-Triples. A statement whose object is a literal links nothing, but may give a label."""

import logging
from collections.abc import Iterator
from pathlib import Path

from rdflib import RDFS, BNode, Literal
from rdflib.exceptions import ParserError
from rdflib.plugins.parsers.ntriples import W3CNTriplesParser
from rdflib.term import Node

from reasoning.errors import InputError
from reasoning.kg.tables import read_lines

log = logging.getLogger(__name__)


class _Sink(list[tuple[Node, Node, Node]]):
    def triple(self, head: Node, relation: Node, tail: Node) -> None:
        self.append((head, relation, tail))


class _AsWritten(dict):
    """The parser would give blank nodes random names."""

    def get(self, key: str, default: object = None) -> str:
        return key


def read_ntriples(path: Path, labels: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    """The links. Each rdfs:label goes into `labels`, an English one if there is a choice."""
    sink, literals = _Sink(), 0
    parser = W3CNTriplesParser(sink, _AsWritten())  # type: ignore[arg-type]
    for number, line in enumerate(read_lines(path), 1):
        parser.line = line.strip()
        try:
            parser.parseline()
        except (ParserError, ValueError) as error:
            raise InputError(f"{path}:{number}: not an N-Triples statement") from error
        while sink:
            head, relation, tail = sink.pop()
            if not isinstance(tail, Literal):
                yield _name(head), str(relation), _name(tail)
            elif relation != RDFS.label:
                literals += 1
            elif _name(head) not in labels or tail.language == "en":
                labels[_name(head)] = str(tail)
    if literals:
        log.info("%s: left out %d statements whose object is a literal", path, literals)


def _name(node: Node) -> str:
    return f"_:{node}" if isinstance(node, BNode) else str(node)
