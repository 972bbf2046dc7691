"""Where a long job keeps its finished parts, so that a killed run goes on where it stopped."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reasoning.files import naming_write_errors


def progress_folder(output: Path, inputs: Iterable[Path], settings: object) -> Path:
    """Hidden beside the output, and named after the inputs, so no other job finds its parts."""
    folder = output.with_name(f".{output.name}.{fingerprint(inputs, settings)}.progress")
    with naming_write_errors(output):  # before the work, not after it
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def fingerprint(files: Iterable[Path], settings: object = None) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for path in files:
        with suppress(OSError):  # whoever reads the file reports that
            status = path.stat()
            digest.update(repr((path.name, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:16]
