"""A user's text file, in whichever encoding and compression it was saved."""

import codecs
import io
import logging
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from reasoning.errors import InputError, first_line
from reasoning.files import refuse_lfs_pointer

log = logging.getLogger(__name__)
MAX_LINE_CHARACTERS = 100_000
COMPRESSED = (".gz", ".bz2", ".xz")
_BLOCK = 1 << 20  # bytes
_SAMPLED_LINES = 200
# What Windows and spreadsheets save. Among more, a few accents are mistaken for another alphabet.
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 "
    "cp1252 cp1250 cp1251 cp932 cp949 gb18030 big5"
).split()


def plain_name(path: Path) -> Path:
    """In lower case, and without the ending of its compression."""
    name = Path(path.name.lower())
    return name.with_suffix("") if name.suffix in COMPRESSED else name


def tidy(text: str) -> str:
    """Texts that look alike are made equal: accents are composed, and no-break spaces plain."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").replace("\ufeff", ""))


def read_lines(path: Path) -> Iterator[str]:
    """Tidied, and each with its newline."""
    return chain.from_iterable(_runs_of_lines(path))


def read_text(path: Path) -> Iterator[str]:
    """In pieces, with any line ending as a newline. It is read once, so a pipe will do."""
    newlines, encoding, decode, line = io.IncrementalNewlineDecoder(None, True), "", None, 1
    for block in chain(_blocks(path), [b""]):
        # ASCII reads the same in all of them, so the choice waits for something else.
        if not decode and (not block.isascii() or b"\0" in block):
            encoding = _encoding(path, block)
            decode = codecs.getincrementaldecoder(encoding)().decode
        try:
            text = newlines.decode(
                decode(block, not block) if decode else block.decode(), not block
            )
        except UnicodeError as error:
            line += block.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                f"{path}:{line}: not {encoding} like the lines above; save it all as UTF-8"
            ) from error
        if "\0" in text:
            raise _not_text(path)
        line += text.count("\n")
        yield text


def _runs_of_lines(path: Path) -> Iterator[list[str]]:
    rest, count = "", 0
    for text in read_text(path):
        whole, newline, rest = (rest + text).rpartition("\n")
        lines = list(io.StringIO(tidy(whole + newline), newline="\n"))
        if max(map(len, [*lines, rest])) > MAX_LINE_CHARACTERS:
            number = next(
                n for n, x in enumerate([*lines, rest], 1) if len(x) > MAX_LINE_CHARACTERS
            )
            raise InputError(f"{path}:{count + number}: over {MAX_LINE_CHARACTERS:,} characters")
        count += len(lines)
        yield lines
    yield [tidy(rest) + "\n"] * bool(rest)


def _blocks(path: Path) -> Iterator[bytes]:
    from xopen import xopen

    try:
        with xopen(path, "rb", threads=0) as file:
            while block := file.read(_BLOCK) + file.readline(MAX_LINE_CHARACTERS):
                refuse_lfs_pointer(path, block)
                yield block
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor has errors of its own
        cause = getattr(error, "strerror", None) or f"damaged or cut short ({first_line(error)})"
        raise InputError(f"{path}: {cause}") from error


def _encoding(path: Path, block: bytes) -> str:
    import chardet

    # Plain lines would drown out the few that tell.
    lines = (line for line in block.splitlines(True) if not line.isascii())
    sample = b"".join(islice(lines, _SAMPLED_LINES))
    if b"\0" in block:  # here a character may take four bytes, and a line end within one
        sample = block[: len(block) // 4 * 4]
    if not (encoding := chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]):
        raise _not_text(path)
    if not encoding.lower().startswith("utf"):
        example = sample.splitlines()[0].decode(encoding, "replace")[:80]
        log.warning(
            "%s: read as %s, as in %r; if that is garbled, save it as UTF-8",
            path,
            encoding,
            example,
        )
    return encoding


def _not_text(path: Path) -> InputError:
    return InputError(f"{path}: not text; save it as CSV or TSV in UTF-8")
