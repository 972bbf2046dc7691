"""Checksums that notice damage or change as fast as memory is read. They stop no forger."""

import hashlib
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from reasoning.errors import InputError


def checksum(*buffers: Any) -> str:
    """Of bytes or contiguous arrays, one after another."""
    digest = xxh3_64()
    for buffer in buffers:
        digest.update(buffer)
    return digest.hexdigest()


def file_checksum(path: Path) -> str:
    """That of its bytes, which are never all in memory."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, xxh3_64).hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
