"""A run's output folder: one run's alone, and fit to resume from wherever that run is killed."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from reasoning import team
from reasoning.errors import InputError
from reasoning.files import naming_write_errors, write_atomically
from reasoning.scratch import PARTIAL_FILES, remove_partial
from reasoning.training.checkpoint import FORMAT_VERSION, RUN_FILE

_LOCK_FILE = ".lock"


@contextmanager
def claimed(
    folder: Path, record: dict, resume: bool, scratch: Sequence[str] = ()
) -> Iterator[None]:
    """Hold the folder for the run that `record` describes. `scratch` names its working files."""
    if not team.is_leader():
        yield
        return
    record = json.loads(json.dumps({"format_version": FORMAT_VERSION, **record}))
    _check(folder, record, resume)
    lock = FileLock(folder / _LOCK_FILE, timeout=0)
    with naming_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"{folder}: another run is writing here") from error
    try:
        is_new = not _check(folder, record, resume)
        for partial in folder.glob(PARTIAL_FILES):
            remove_partial(partial)
        if is_new:
            write_atomically(folder / RUN_FILE, json.dumps(record, indent=2).encode())
        try:
            yield
        except InputError:
            if is_new and not any(folder.rglob("*.safetensors")):
                _clear(folder, scratch)  # nothing was learned, so the corrected command must work
            raise
    finally:
        lock.release()


def _check(folder: Path, record: dict, resume: bool) -> bool:
    """Whether the folder holds this run. One that holds anything else is refused."""
    if resume and (folder / RUN_FILE).exists():
        try:
            earlier = dict(json.loads((folder / RUN_FILE).read_bytes()))
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"{folder / RUN_FILE}: not a readable record of a run") from error
        if earlier == record:
            return True
        if earlier.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{folder}: another release began this run, so it cannot resume")
        raise InputError(
            f"{folder}: --resume needs the files and settings in {RUN_FILE}, "
            f"and these have changed: {', '.join(_changes(earlier, record))}"
        )
    leftovers = {folder / _LOCK_FILE, *folder.glob(PARTIAL_FILES)}
    if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - leftovers):
        raise InputError(f"{folder} is not an empty folder; choose another, or --resume its run")
    return False


def _changes(earlier: dict, record: dict) -> Iterator[str]:
    for key in earlier | record:
        old, new = earlier.get(key), record.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from (f"{key}.{inner}" for inner in _changes(old, new))
        elif old != new:
            yield key


def _clear(folder: Path, scratch: Sequence[str]) -> None:
    shutil.rmtree(folder / "curves", ignore_errors=True)
    for name in (RUN_FILE, *scratch):
        (folder / name).unlink(missing_ok=True)
