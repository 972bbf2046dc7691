"""The rows of a text table, with their line numbers. Every cell stays text."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from reasoning.errors import InputError

MAX_LINE_CHARACTERS = 100_000
OPENING_ROWS = 10  # among which a header may stand
_SEPARATORS = "\t;,|"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')

Row = tuple[int, list[str]]


def read_lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(f"{path}:{number}: over {MAX_LINE_CHARACTERS:,} characters")
                if "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV or TSV in UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_rows(path: Path) -> Iterator[Row]:
    """Without blank rows, and without spaces around cells or empty cells at the end."""
    lines, start, filled = read_lines(path), [], []
    for line in lines:
        start.append(line)
        filled += [line] * bool(line.strip())
        if len(filled) == OPENING_ROWS:
            break
    # A title above the table has no separator.
    separated = [line for line in filled if any(mark in line for mark in _SEPARATORS)]
    first = (separated if 2 * len(separated) > len(filled) else [*filled, ""])[0]
    if filled and (stated := re.fullmatch(r"sep=(.)\n", filled[0])):  # as Excel reads it
        first, start[start.index(filled[0])] = stated[1], "\n"
    for number, cells in _split(path, chain(start, lines), first):
        cells = [cell.replace("\xa0", " ").strip() for cell in cells]  # pasted no-break spaces
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def as_number(cell: str) -> float:
    """NaN if it is none."""
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _split(path: Path, lines: Iterator[str], first: str) -> Iterator[Row]:
    separator = max(_SEPARATORS, key=_QUOTED.sub("", first).count)
    if "\t" in first or separator not in first:
        # Tabs or spaces. Here a quote is a character of the name, unless it wraps a whole cell.
        between = "\t" if "\t" in first else None
        for number, line in enumerate(lines, 1):
            cells = line.split(between)
            yield number, list(map(_unquoted, cells)) if '"' in line else cells
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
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
