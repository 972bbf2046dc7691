"""RDF. A statement whose object is a literal links nothing, but may give a label or a number."""

import io
import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path
from sys import intern
from typing import Any

from reasoning.errors import InputError, first_line
from reasoning.graph import Vocabulary
from reasoning.kg.cells import as_literal
from reasoning.kg.extras import Extras, Triple
from reasoning.text import plain_name, read_text, tidy

log = logging.getLogger(__name__)
RDF_SUFFIXES = (".nt", ".ttl", ".nq", ".trig", ".n3", ".rdf", ".owl", ".jsonld")
_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
_QUANTITY = re.compile(
    r"#(\w*[iI]nt(eger)?|\w*[lL]ong|\w*[sS]hort|decimal|double|float|date\w*|gYear)$"
)
_MADE_UP = re.compile(r"[0-9a-f]{20,32}")  # the parser's random name for a blank node without one


def read_rdf(path: Path, extras: Extras) -> Iterator[Triple]:
    """The links. Of an entity's labels, an English one is kept if there is a choice."""
    from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

    form = RdfFormat.from_extension(plain_name(path).suffix[1:]) or RdfFormat.RDF_XML
    unnamed, others = Vocabulary(), 0

    def name(node: Any) -> str:
        if isinstance(node, BlankNode):
            is_unnamed = _MADE_UP.fullmatch(node.value)
            return f"_:[{unnamed.add(node.value) + 1}]" if is_unnamed else f"_:{node.value}"
        return tidy(node.value)

    source = io.BufferedReader(_AsUtf8(read_text(path)))
    try:
        for head, relation, tail, _ in parse(source, form, base_iri="file:///", lenient=True):
            if isinstance(tail, NamedNode | BlankNode):
                yield name(head), name(relation), name(tail)
            elif not isinstance(tail, Literal):
                others += 1
            elif relation.value == _LABEL:
                if name(head) not in extras.labels or (tail.language or "")[:3] in ("en", "en-"):
                    extras.labels[name(head)] = name(tail)
            elif _QUANTITY.search(tail.datatype.value) and not math.isnan(
                value := as_literal(tail.value)
            ):
                extras.literals.append((intern(name(head)), intern(name(relation)), value))
            else:
                others += 1
    except SyntaxError as error:
        place = f"{path}:{error.lineno}" if error.lineno else path
        cause = first_line(ValueError(error.msg))[:200]
        raise InputError(f"{place}: not valid {form.name} ({cause})") from error
    if others:
        log.warning("%s: left out %d statements whose object is no entity or number", path, others)


class _AsUtf8(io.RawIOBase):
    """Pieces of text, as the one encoding that the parser reads."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._piece = filter(None, pieces), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._piece.readinto(buffer):
            return count
        self._piece = io.BytesIO(next(self._pieces, "").encode())
        return self._piece.readinto(buffer)
