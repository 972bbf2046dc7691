"""Files that are slow to make, kept between runs. Any of them may be deleted at any time.

A file's name ends in its checksum, so that its reader gets the content as it was made.
"""

import functools
import hashlib
import io
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from reasoning.checksums import checksum, file_checksum
from reasoning.errors import InputError, first_line
from reasoning.files import write_atomically

log = logging.getLogger(__name__)
Item = TypeVar("Item")
MAX_BYTES = 3 << 30
_SUFFIX = ".cached"


def cached(
    key: object, make: Callable[[], bytes], read: Callable[[Path | io.BytesIO], Item]
) -> Item:
    """Read what `make` writes. The repr of `key` must cover everything that it depends on."""
    folder = Path(os.environ.get("VQA_CACHE") or user_cache_path("scene-graph-vqa"))
    stem = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    for path in _entries(folder, f"{stem}.*"):
        try:
            if path.stem != f"{stem}.{file_checksum(path)}":
                raise ValueError("it is damaged")
            item = read(path)
        except MemoryError:
            raise
        except Exception as error:  # a fault of the reader's own comes again below
            if os.path.exists(path):  # or else another process has evicted it
                log.warning("making %s again: %s", path, first_line(error))
            _remove(path)
        else:
            with suppress(OSError):
                os.utime(path)
            return item
    content = make()
    try:
        write_atomically(folder / f"{stem}.{checksum(content)}{_SUFFIX}", content)
    except InputError as error:
        _warn_of_no_cache(folder, str(error).rpartition(": ")[2])
    _remove(folder / f"{stem}{_SUFFIX}")  # as 0.4 named it
    _evict(folder)
    return read(io.BytesIO(content))


@functools.cache
def _warn_of_no_cache(folder: Path, cause: str) -> None:
    log.warning("cannot cache in %s (%s), so each start is slow; set VQA_CACHE", folder, cause)


def _evict(folder: Path) -> None:
    """Keep the most recently used files that fit."""
    files, total = [], 0
    for path in _entries(folder, "*"):
        with suppress(OSError):
            files.append((path.stat(), path))
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        total += status.st_size
        if total > MAX_BYTES:
            _remove(path)


def _entries(folder: Path, pattern: str) -> list[Path]:
    return list(folder.glob(pattern + _SUFFIX)) if os.path.isdir(folder) else []


def _remove(path: Path) -> None:
    with suppress(OSError):  # gone already, in use on Windows, or on a read-only disk
        path.unlink()
