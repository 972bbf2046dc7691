"""What an output may replace: nothing but an earlier output of its own kind."""

import os
import stat
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from reasoning.checksums import file_checksum
from reasoning.errors import InputError
from reasoning.files import check_replaceable, naming_write_errors

Place = str | os.PathLike[str]


class Kind(NamedTuple):
    name: str  # such as "scene graphs"
    recognises: Callable[[Path], bool]  # it may raise OSError or ValueError for "no"


def check_output(
    path: Place,
    kind: Kind,
    inputs: Iterable[Place | None] = (),
    reads: Callable[[Path], bool] = lambda file: True,
    trained_on: Container[str] = (),
) -> None:
    """Refuse to replace an input, a read-only file or one of another kind. Call it before the work.

    An input may be a folder. `reads` says which of the files below it count. `trained_on` has the
    `file_checksum` of each file that a model was trained from, wherever that lies now.
    """
    path = Path(path)
    with naming_write_errors(path):
        if not (status := check_replaceable(path)):
            return
    for source in (Path(source) for source in inputs if source is not None):
        for file in filter(reads, _files_below(source)) if os.path.isdir(source) else [source]:
            with suppress(OSError):  # whoever reads the input reports that
                if os.path.samestat(status, file.stat()):
                    raise InputError(f"{path}: the results would overwrite their input {file}")
    if trained_on and file_checksum(path) in trained_on:
        raise InputError(f"{path}: the results would overwrite data that the model was trained on")
    if status.st_size and not _is_of_kind(path, kind):
        raise InputError(
            f"{path} holds something other than {kind.name}; choose another name, or delete it"
        )


def check_distinct(*outputs: Place | None) -> None:
    """No output of a command may replace another."""
    seen = set()
    for output in filter(None, outputs):
        if (real := os.path.normcase(os.path.realpath(output))) in seen:
            raise InputError(f"{output} is named for two outputs")
        seen.add(real)


def _is_of_kind(path: Path, kind: Kind) -> bool:
    try:
        return kind.recognises(path)
    except (OSError, ValueError):
        return False


def _files_below(folder: Path) -> Iterator[Path]:
    """Through links too, which may form a loop."""
    seen, waiting = set(), [folder]
    while waiting:
        with suppress(OSError):
            status = (path := waiting.pop()).stat()
            if not stat.S_ISDIR(status.st_mode):
                yield path
            elif (identity := (status.st_dev, status.st_ino)) not in seen:
                seen.add(identity)
                waiting += path.iterdir()
