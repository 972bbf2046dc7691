"""The files of a data folder, which go by their names."""

from pathlib import Path

from reasoning.errors import InputError
from reasoning.kg.rdf import RDF_SUFFIXES
from reasoning.kg.sheets import SHEET_SUFFIXES
from reasoning.kg.tables import Data, is_path
from reasoning.text import plain_name

_PLAIN = (".txt", ".tsv", ".csv", ".nt")
_STEMS = (
    "train valid test valid_labelled test_labelled entity_names relation_names numeric_literals "
    "baskets kg items edges nodes classes"
).split()


def folder_of(data: Data) -> Path | None:
    return Path(data) if is_path(data) and Path(data).is_dir() else None


def find_file(folder: Path, stem: str) -> Path | None:
    """Plain text comes before the workbook or archive that it may have been made from."""
    try:
        found = sorted(path for path in folder.iterdir() if _is_named(path, [stem]))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    found = [path for path in found if path.suffix.lower() in _PLAIN] or found
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def data_files(*sources: Data) -> list[Path]:
    """The sources that are files, and what any command would read of those that are folders."""
    files = list(map(Path, filter(is_path, sources)))
    files += [file for path in files for file in sorted(path.glob("*")) if _is_named(file, _STEMS)]
    return [file for file in files if file.is_file()]  # a pipe can be read only once


def _is_named(path: Path, stems: list[str]) -> bool:
    name = plain_name(path)
    return name.stem in stems and name.suffix in (*_PLAIN, *RDF_SUFFIXES, *SHEET_SUFFIXES)
