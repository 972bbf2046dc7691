"""The rules that constrain an embedding: from a user's file, or mined."""

import logging
import re
from pathlib import Path

from reasoning.embedding.adversary import Clause
from reasoning.errors import InputError
from reasoning.graph import Vocabulary
from reasoning.kg.dataset import Dataset
from reasoning.kg.names import Names
from reasoning.kg.wording import Wording
from reasoning.rules.config import MiningConfig
from reasoning.rules.links import Links
from reasoning.rules.mining import mine_closed
from reasoning.text import read_lines

log = logging.getLogger(__name__)
MAX_RULES, MAX_ATOMS = 100_000, 8
_TRUSTED = 0.5
_IF = re.compile(r"<=|:-|<-|⇐")
_TERMS = re.compile(r"\( ?(\??\w+) ?, ?(\??\w+) ?\)")
_JOINT = re.compile(r"^(?:,|&|∧|and\b)")


def read_clauses(path: Path, dataset: Dataset) -> list[Clause]:
    """One on each line, as `speaks(X, Y) <= lives in(X, A), language(A, Y)`, or a # remark."""
    relations, clauses = Wording(dataset).relations, []
    for number, line in enumerate(read_lines(path), 1):
        if (line := " ".join(line.split())) and not line.startswith("#"):
            try:
                clauses.append(_parse(line, relations))
            except InputError as error:
                raise InputError(f"{path}:{number}: {error}") from error
        if len(clauses) > MAX_RULES:
            raise InputError(f"{path}: over {MAX_RULES:,} rules")
    if not clauses:
        raise InputError(f"{path}: no rules")
    return clauses


def mine_clauses(dataset: Dataset) -> list[Clause]:
    links, count = Links(dataset.trained), dataset.sizes[1]
    rules = mine_closed(links, MiningConfig(hops=2))
    rules, clauses = rules.take((rules.head < count) & (rules.trust >= _TRUSTED)), []
    for head, body, *_ in (rules.rule(row, links.ways) for row in range(len(rules.head))):
        steps = [(n, r, n + 1) if r < count else (n + 1, r - count, n) for n, r in enumerate(body)]
        clauses.append(Clause([(0, head, len(body)), *steps]))
    log.info("%d mined rules constrain the embedding", len(clauses))
    return clauses


def _parse(line: str, relations: Names) -> Clause:
    variables, sides = Vocabulary(), []
    for text in _IF.split(line):
        *parts, rest = _TERMS.split(text)
        if rest.strip(" .") or not parts:
            raise InputError(
                "expected a rule such as r(X, Y) <= s(X, A), t(A, Y), with no constants"
            )
        sides.append(
            [
                (
                    variables.add(first),
                    relations.find(_JOINT.sub("", name.strip())),
                    variables.add(second),
                )
                for name, first, second in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
            ]
        )
    if len(sides) != 2 or len(sides[0]) != 1 or len(sides[1]) > MAX_ATOMS:
        raise InputError(f"a rule is one atom, then <=, then up to {MAX_ATOMS} atoms")
    if names := [name for name in variables if not re.fullmatch(r"\?\w+|[A-Za-z]\d*", name)]:
        raise InputError(f"{names[0]!r} is no variable; those are one letter, or start with ?")
    if not {*sides[0][0][::2]} <= {term for atom in sides[1] for term in atom[::2]}:
        raise InputError("each variable of the head must be in the body")
    return Clause([*sides[0], *sides[1]])
