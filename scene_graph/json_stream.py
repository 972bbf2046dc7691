"""Reading GQA's JSON files without holding them whole."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any

import ijson

from reasoning.errors import InputError
from reasoning.files import refuse_lfs_pointer


def stream_records(path: Path) -> Iterator[tuple[str, Any]]:
    """The (id, record) pairs of the file's top-level object."""
    with _opened(path, b"{", "object keyed by id") as file:
        yield from ijson.kvitems(file, "", use_float=True)


def is_list(path: Path) -> bool:
    with _opened(path, (b"{", b"["), "object keyed by id") as file:
        return file.peek(1).lstrip().startswith(b"[")


def stream_list(path: Path) -> Iterator[Any]:
    with _opened(path, b"[", "list") as file:
        yield from ijson.items(file, "item", use_float=True)


@contextmanager
def _opened(path: Path, bracket: bytes | tuple[bytes, ...], shape: str) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as file:
            if file.peek(3).startswith(codecs.BOM_UTF8):
                file.read(3)
            refuse_lfs_pointer(path, file.peek(1))
            if not file.peek(1).lstrip().startswith(bracket):
                raise InputError(f"{path}: expected a UTF-8 JSON {shape}, as in GQA")
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ijson.JSONError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid JSON ({str(error).splitlines()[0]})") from error
