"""What a cell says: as a name, a number or a truth."""

import math
import re
from contextlib import suppress
from datetime import date, datetime, time
from numbers import Real

from reasoning.errors import InputError
from reasoning.text import tidy

_TRUTHS: dict[str | float, bool] = {
    **dict.fromkeys([1, *"true yes y t positive correct wahr vrai verdadero".split()], True),
    **dict.fromkeys([0, -1, *"false no n f negative incorrect falsch faux falso".split()], False),
}
_EXACT = 2**53  # up to which a float holds every whole number
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ,.'’\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_OWED = re.compile(r"\((.+)\)|(.+)-|−(.+)")  # as accounts and typesetters write a minus
_DAYS = (
    re.compile(r"(?P<y>\d{4})[-/](?P<m>\d\d?)[-/](?P<d>\d\d?)(?:[T Z+-][\d:.Z+-]*)?"),
    re.compile(r"(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})"),
)


def as_text(value: object) -> str:
    """Of a DataFrame's or spreadsheet's cell. Both turn the id 7 into 7.0 unasked."""
    if isinstance(value, str):
        return tidy(value).strip()
    if not hasattr(value, "denominator") and isinstance(value, Real):
        if math.isnan(number := float(value)):
            return ""
        if number.is_integer() and abs(number) <= _EXACT:
            return str(int(number))
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value).strip()


def as_number(cell: str) -> float:
    """With a decimal point or comma. NaN if it is none, or could be either of two, as 1,234."""
    with suppress(ValueError):
        return float(cell)
    if owed := _OWED.fullmatch(cell):
        cell = "-" + "".join(owed.groups(""))
    if _AMBIGUOUS.fullmatch(cell):
        return math.nan
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    with suppress(ValueError):
        return float(cell.replace(",", "."))
    return math.nan


def as_literal(cell: str) -> float:
    """A finite number, or a date whose order is certain, in years; or else NaN."""
    if match := _DAYS[0].fullmatch(cell) or _DAYS[1].fullmatch(cell):
        with suppress(ValueError):
            day = date(*(int(match[part]) for part in "ymd"))
            return day.year + (day - date(day.year, 1, 1)).days / 366
    return number if math.isfinite(number := as_number(cell)) else math.nan


class Literals:
    """Reads one table's literals. Beside a decimal comma, 1.234 may mean a thousand and more."""

    def __init__(self) -> None:
        self._with_comma = self._with_point = ""

    def read(self, cell: str, place: str) -> float:
        if not math.isnan(value := as_literal(cell)):
            if re.search(r",(\d\d?|\d{4,})$", cell):
                self._with_comma = cell
            elif _AMBIGUOUS.fullmatch(cell.replace(".", ",")):
                self._with_point = cell
        if self._with_comma and self._with_point:
            raise InputError(
                f"{place}: beside {self._with_comma!r}, {self._with_point!r} could be either of "
                "two numbers; write decimal points, and no thousands separators"
            )
        return value


def as_truth(cell: str) -> bool | None:
    return _TRUTHS.get(cell.lower(), _TRUTHS.get(as_number(cell)))


def are_truths(cells: list[str]) -> bool:
    """Most of them, so that a slip is refused rather than hiding the column."""
    return 2 * sum(as_truth(cell) is not None for cell in cells) > len(cells)
