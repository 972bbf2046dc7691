"""Files that are slow to make, kept between runs. Any of them may be deleted at any time."""

import hashlib
import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from reasoning.errors import InputError
from reasoning.files import write_atomically

Item = TypeVar("Item")
MAX_BYTES = 3 << 30
_SUFFIX = ".cached"


def cached(
    key: object, make: Callable[[], bytes], read: Callable[[Path | io.BytesIO], Item]
) -> Item:
    """Read what `make` writes. The repr of `key` must cover everything that it depends on."""
    folder = Path(os.environ.get("VQA_CACHE") or user_cache_path("scene-graph-vqa"))
    path = folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}{_SUFFIX}"
    with suppress(Exception):  # absent or damaged, in whichever way its reader says so
        item = read(path)
        with suppress(OSError):
            path.touch()
        return item
    content = make()
    with suppress(InputError, OSError):  # a full or read-only disk only costs time
        write_atomically(path, content)
        _evict(folder)
    return read(io.BytesIO(content))


def _evict(folder: Path) -> None:
    """Keep the most recently used files that fit."""
    files = [*folder.glob(f"*{_SUFFIX}"), *folder.glob(f".*{_SUFFIX}.*")]
    total = 0
    for status, path in sorted(((f.stat(), f) for f in files), key=lambda p: -p[0].st_mtime_ns):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
