"""Object names from a user: a list, or a file with one on each line."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from reasoning.errors import InputError
from reasoning.text import read_lines
from scene_graph.gqa import tidy_label

MAX_NAMES, MAX_NAME_CHARACTERS = 25_000, 80

Names = str | os.PathLike[str] | Iterable[str]


def read_names(source: Names) -> list[str]:
    """In order, in lower case, and without blank lines."""
    place = "the names"
    if isinstance(source, str | os.PathLike):
        place = os.fspath(source)
        source = islice(read_lines(Path(source)), 2 * MAX_NAMES)
    names = [name for line in source if (name := tidy_label(line).strip("\"',; "))]
    if not 0 < len(names) <= MAX_NAMES:
        raise InputError(f"{place}: expected 1 to {MAX_NAMES:,} names, not {len(names):,}")
    for name in names:
        if len(name) > MAX_NAME_CHARACTERS or not {",", ";"}.isdisjoint(name):
            raise InputError(f"{place}: expected one short name a line, not {name[:40]!r}")
    return names
