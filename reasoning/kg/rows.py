"""The rows of a text table, with their line numbers. Every cell stays text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from reasoning.errors import InputError
from reasoning.text import read_lines

_OPENING_LINES = 100  # that show the separator
_SEPARATORS = "\t;,|"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')

Row = tuple[int, list[str]]


def read_rows(path: Path, by_spaces: bool = True) -> Iterator[Row]:
    """Without blank rows or spaces around cells. Spaces may separate where nothing else does."""
    lines = read_lines(path)
    opening = list(islice(lines, _OPENING_LINES))
    filled = [line for line in opening if line.strip()]
    if filled and (stated := re.fullmatch(r"sep=(.)\n", filled[0])):  # as Excel reads it
        separator: str | None = stated[1]
        opening[opening.index(filled[0])] = "\n"
    else:
        separator = _separator(filled) or (None if by_spaces else "\t")
    for number, cells in _split(path, chain(opening, lines), separator):
        if any(cells := list(map(str.strip, cells))):
            yield number, cells


def _separator(lines: list[str]) -> str | None:
    """The one that most lines have equally often. A title above the table has none."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    if 2 * sum("\t" in line for line in lines) > len(lines):
        return "\t"
    bare = _QUOTED.sub("", "".join(lines)).splitlines()

    def regularity(separator: str) -> tuple[int, int]:
        counts = Counter(filter(None, (line.count(separator) for line in bare)))
        return max(((times, count) for count, times in counts.items()), default=(0, 0))

    best = max(_SEPARATORS, key=regularity)
    having = sum(best in line for line in bare)
    return best if having and 2 * having >= len(bare) else None


def _split(path: Path, lines: Iterator[str], separator: str | None) -> Iterator[Row]:
    if separator in ("\t", None):
        # Here a quote is a character of the name, unless it wraps a whole cell.
        for number, line in enumerate(lines, 1):
            cells = line.split(separator)
            yield number, list(map(_unquoted, cells)) if '"' in line else cells
        return
    reader = csv.reader(lines, delimiter=separator or "", skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{number}: a quote is misplaced ({error})") from error


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell.strip())
    return match[1].replace('""', '"') if match else cell
