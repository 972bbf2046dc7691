"""Reading GQA's files, which are each one JSON object keyed by id, without holding them whole."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson

from reasoning.errors import InputError


def stream_records(path: Path) -> Iterator[tuple[str, Any]]:
    """The (id, record) pairs of the file's top-level object."""
    try:
        with path.open("rb") as file:
            if file.peek(3).startswith(codecs.BOM_UTF8):
                file.read(3)
            if not file.peek(1).lstrip().startswith(b"{"):
                raise InputError(f"{path}: expected a UTF-8 JSON object keyed by id, as in GQA")
            yield from ijson.kvitems(file, "", use_float=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ijson.JSONError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid JSON ({str(error).splitlines()[0]})") from error
