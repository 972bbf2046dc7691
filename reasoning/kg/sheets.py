"""The rows of a spreadsheet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reasoning.errors import InputError, first_line
from reasoning.files import refuse_lfs_pointer
from reasoning.kg.cells import as_text
from reasoning.kg.rows import Row

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """By name, those that are visible and hold anything. A cell with an error is empty."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_merges = path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as file:
            refuse_lfs_pointer(path, file.read(100))
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                sheet.name: list(
                    _rows(
                        book.get_sheet_by_name(sheet.name, load_merged_cells=has_merges), has_merges
                    )
                )
                for sheet in book.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            }
    except (CalamineError, OSError) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"{path}: not a readable spreadsheet ({cause})") from error
    return {name: rows for name, rows in sheets.items() if rows}


def _rows(sheet: Any, has_merges: bool) -> Iterator[Row]:
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards speaks for each row
            row[column : column + 1] = rows[top][column : column + 1]
    for number, row in enumerate(rows, 1):
        if any(cells := list(map(as_text, row))):
            yield number, cells
