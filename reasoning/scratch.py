"""A hidden folder beside an output, where it is written. A later writer removes a killed one's."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PARTIAL_FILES = ".*.partial"
_OURS = re.compile(r"\..*\.[0-9a-f]{16}\.partial", re.DOTALL)
_LOCK, _CONTENT = "lock", "content"
_SECONDS_TO_LOCK = 600
_NAMES_A_WRITE = 100  # so that filling a large folder takes linear time
_writes_until_sweep: dict[Path, int] = {}


@contextmanager
def scratch_file(output: Path) -> Iterator[Path]:
    """An empty file on the output's disk. Whatever is left beside it goes with it."""
    from filelock import FileLock

    _sweep(output)
    folder = output.with_name(f".{output.name[:50]}.{secrets.token_hex(8)}.partial")
    folder.mkdir()
    with ExitStack() as stack:
        stack.callback(remove_partial, folder)
        # The system frees a lock when its process dies, in whichever container or machine.
        with suppress(NotImplementedError, OSError):  # then no sweeper can take it either
            stack.enter_context(FileLock(folder / _LOCK))
        (folder / _CONTENT).touch()
        yield folder / _CONTENT


def remove_partial(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _sweep(output: Path) -> None:
    folder = output.parent
    if wait := _writes_until_sweep.pop(folder, 0):
        _writes_until_sweep[folder] = wait - 1
        return
    with suppress(OSError):  # a folder may take files that it does not list
        names = os.listdir(folder)
        if wait := len(names) // _NAMES_A_WRITE:
            _writes_until_sweep[folder] = wait
        for name in names:
            if name.endswith(".partial") and _is_abandoned(folder / name, output):
                remove_partial(folder / name)


def _is_abandoned(partial: Path, output: Path) -> bool:
    from filelock import FileLock

    # Up to 0.4, a partial file stood alone and was named after its process.
    if old := re.fullmatch(rf"\.{re.escape(output.name)}\.(\d{{1,9}})\.partial", partial.name):
        import psutil

        return not psutil.pid_exists(int(old[1]))
    with suppress(NotImplementedError, OSError):  # which covers a lock that is held
        # A writer takes the lock at once, and before it makes the content.
        is_old = time.time() > partial.stat().st_mtime + _SECONDS_TO_LOCK
        if _OURS.fullmatch(partial.name) and (is_old or (partial / _CONTENT).exists()):
            with FileLock(partial / _LOCK, timeout=0):
                return True
    return False
