"""Finding the photos in a folder. Whatever could be one is either listed or reported."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from reasoning.errors import InputError

log = logging.getLogger(__name__)

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .avif .heic .heif .hif .bmp .gif .tif .tiff .ppm .pgm".split()
)
DRAWING_SUFFIX = ".graph.jpg"
_UNREAD_SUFFIXES = frozenset(
    ".dng .cr2 .cr3 .nef .arw .orf .raf .rw2 .pef .srw .raw .psd .jxl .jp2".split()
)


def find_photos(folder: Path) -> list[Path]:
    """Every photo below the folder, through links too, without sidecars and drawings of graphs."""
    photos, left_out = [], []
    for path in _files(folder, ()):
        suffix = path.suffix.lower()
        if path.name.endswith(DRAWING_SUFFIX) or path.name.startswith("._"):
            continue
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if suffix in PHOTO_SUFFIXES and not is_hidden:
            photos.append(path)
        elif suffix in PHOTO_SUFFIXES | _UNREAD_SUFFIXES or not os.path.exists(path):
            left_out.append(path)
    if left_out:
        log.warning(
            "left out %d hidden files, broken links or formats that are not read, such as %s",
            len(left_out), min(left_out),
        )  # fmt: skip
    return sorted(photos)


def photos_by_id(folder: Path) -> dict[str, Path]:
    """The photos directly in the folder, by file name without its suffix."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    # In reverse, so that 1.jpg wins over 1.png.
    paths = sorted(folder.iterdir(), reverse=True)
    return {path.stem: path for path in paths if path.suffix.lower() in PHOTO_SUFFIXES}


def _files(folder: Path, above: tuple[str, ...]) -> Iterator[Path]:
    """Ordinary files and broken links. `above` are the real paths that a link may loop back to."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError as error:
        if not above:
            raise InputError(f"{folder}: {error.strerror}") from error
        log.warning("left out %s: %s", folder, error.strerror)
        return
    for entry in entries:
        if os.path.isdir(entry):
            yield from _files(Path(entry), (*above, real))
        elif os.path.isfile(entry) or not os.path.exists(entry):
            yield Path(entry)
