"""Writing a file so that a crash or a full disk leaves the old one whole."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reasoning.errors import InputError
from reasoning.scratch import scratch_file


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds. A link is written through."""
    with naming_write_errors(path):
        earlier, target = check_replaceable(path), Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_file(target) as partial:
            mode = (earlier or partial.stat()).st_mode  # some libraries would make it private
            yield partial
            with partial.open("ab") as file:
                os.fsync(file.fileno())
            with suppress(OSError):  # not every disk has modes
                partial.chmod(stat.S_IMODE(mode))
            partial.replace(target)


def check_replaceable(path: Path) -> os.stat_result | None:
    """Its status, if it exists. Renaming would replace a read-only file, or a device."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        cause = "a folder" if stat.S_ISDIR(status.st_mode) else "not an ordinary file"
        raise InputError(f"cannot write {path}: it is {cause}")
    if not status.st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):  # root has all access
        raise InputError(f"cannot write {path}: it is read-only")
    return status


class PatientFile(io.FileIO):
    """Holds a write error back until `check` or the end. HDF5 crashes if a write fails under it."""

    _error: OSError | None = None

    def write(self, content: Any) -> int:
        rest = whole = memoryview(content).cast("B")
        with self._holding_back():
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        with self._holding_back():
            return super().truncate(size)
        return 0

    def check(self) -> None:
        if self._error:
            raise self._error

    def __exit__(self, *_: object) -> None:
        self.close()
        self.check()

    @contextmanager
    def _holding_back(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = self._error or error


def refuse_lfs_pointer(path: Path, start: bytes) -> None:
    """`start` is the file's first bytes. A clone without Git LFS has such a note for each file."""
    if start.startswith(b"version https://git-lfs."):
        raise InputError(f"{path}: a Git LFS pointer, not the file itself; run `git lfs pull`")


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


@contextmanager
def naming_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot write {path}: {cause}") from error
