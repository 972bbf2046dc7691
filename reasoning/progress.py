"""Where a long job keeps its finished parts, so that a killed run goes on where it stopped."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reasoning.checksums import checksum, file_checksum
from reasoning.errors import InputError
from reasoning.files import naming_write_errors
from reasoning.scratch import remove_partial


@contextmanager
def progress_folder(output: Path, inputs: Iterable[Path], settings: object) -> Iterator[Path]:
    """Hidden beside the output, and named after the inputs, so no other job finds its parts.

    One job at a time may use it, and it goes when the block succeeds.
    """
    from filelock import FileLock, Timeout

    from reasoning import team

    folder = output.with_name(f".{output.name}.{fingerprint(inputs, settings)}.progress")
    lock = FileLock(folder / "lock", timeout=0)
    with naming_write_errors(output):  # before the work, not after it
        folder.mkdir(parents=True, exist_ok=True)
        try:
            if is_leader := team.is_leader():
                lock.acquire()
        except Timeout as error:
            raise InputError(f"{output}: the same command is already running") from error
    try:
        yield folder
        if is_leader:
            for part in set(folder.iterdir()) - {Path(lock.lock_file)}:
                remove_partial(part)
    finally:
        lock.release()
    if is_leader:
        shutil.rmtree(folder, ignore_errors=True)


def fingerprint(files: Iterable[Path], settings: object = None) -> str:
    """By names, sizes and times: quick, but a copy or a touched file differs."""
    digest = hashlib.sha256(repr(settings).encode())
    for path in files:
        with suppress(OSError):  # whoever reads the file reports that
            status = path.stat()
            digest.update(repr((path.name, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:16]


def content_fingerprint(*parts: Any) -> str:
    """Of what the parts hold, wherever they lie: paths of files or folders, arrays, or reprs."""
    return checksum(repr(list(map(_content, parts))).encode())


def _content(part: Any) -> object:
    if isinstance(part, Path) and part.is_dir():
        files = (file for file in sorted(part.iterdir()) if not file.name.startswith("."))
        return [(file.name, _content(file)) for file in files]
    if isinstance(part, Path):
        return file_checksum(part)
    if hasattr(part, "__array_interface__"):
        return part.shape, part.dtype.str, checksum(part.ravel())
    return checksum(repr(part).encode())
