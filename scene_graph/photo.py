"""Any photo, as the upright RGB picture that a viewer shows."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from reasoning.errors import InputError

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jfif .png .webp .avif .heic .heif .bmp .gif .tif .tiff".split()
)
DRAWING_SUFFIX = ".graph.jpg"
MAX_PIXELS = 150_000_000
WORKING_SIDE = 1024  # enough for the detector and for drawings
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "TIFF", "PPM")
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


@dataclass(frozen=True)
class Photo:
    image: Image.Image  # upright RGB, shrunk if the original is large
    size: tuple[int, int]  # the upright original's width and height, which boxes refer to
    name: str = ""  # its file's, without the suffix


PhotoSource = str | os.PathLike[str] | Image.Image | np.ndarray | Photo


def load_photo(source: PhotoSource) -> Photo:
    """Read a path, a PIL image, or an array: [H, W] or [H, W, 1|3|4], RGB, integers or 0..1."""
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        with _naming_faults(getattr(source, "filename", "") or "image"):
            return _as_viewed(source, source.size)
    with _naming_faults(source):
        return replace(
            _decode(source, os.path.isfile(source) and not os.path.getsize(source)),
            name=Path(source).stem,
        )


def read_photo(content: bytes) -> Photo:
    """From a file's bytes."""
    with _naming_faults("the photo"):
        return _decode(io.BytesIO(content), not content)


def small_copy(photo: Photo) -> bytes:
    """A JPEG of at most WORKING_SIDE pixels a side, without metadata such as where it was taken."""
    image = photo.image.copy()
    image.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BICUBIC)
    image.info.clear()
    image.save(content := io.BytesIO(), "JPEG", quality=90)
    return content.getvalue()


def _decode(file: str | os.PathLike[str] | io.BytesIO, is_empty: bool) -> Photo:
    if is_empty:
        raise ValueError("the file is empty")
    register_heif_opener()
    with Image.open(file, formats=_FORMATS) as image:
        size = image.size
        image.draft(None, (WORKING_SIDE, WORKING_SIDE))  # JPEG decodes straight to small
        return _as_viewed(image, size)


@contextmanager
def _naming_faults(name: object) -> Iterator[None]:
    try:
        # Of damaged metadata, and of size: the limit here is ours.
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not a readable image") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: more than {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{name}: {cause}") from error


def find_photos(folder: Path) -> list[Path]:
    """Every photo below the folder, without sidecars, hidden files and drawings of graphs."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PHOTO_SUFFIXES
        and not path.name.endswith(DRAWING_SUFFIX)
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def photos_by_id(folder: Path) -> dict[str, Path]:
    """The photos directly in the folder, by file name without its suffix."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    # In reverse, so that 1.jpg wins over 1.png.
    paths = sorted(folder.iterdir(), reverse=True)
    return {path.stem: path for path in paths if path.suffix.lower() in PHOTO_SUFFIXES}


def _as_viewed(image: Image.Image, size: tuple[int, int]) -> Photo:
    if not 0 < size[0] * size[1] <= MAX_PIXELS:
        raise ValueError(f"{size[0]} x {size[1]} pixels; a photo has 1 to {MAX_PIXELS:,}")
    if image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS and image.format != "TIFF":
        size = size[::-1]  # Pillow already reports a TIFF's upright size
    profile = image.info.get("icc_profile")
    image = _eight_bit(ImageOps.exif_transpose(image))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    elif image.mode in ("P", "1"):
        image = image.convert("RGB")
    if (factor := max(image.size) // WORKING_SIDE) > 1:
        image = image.reduce(factor)
    if profile:
        # Like a viewer, show the plain colours when the profile is damaged or for another mode.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
    return Photo(image.convert("RGB"), size)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep greyscale, which Pillow's own conversion would clip to white."""
    if image.mode[0] not in "IF":
        return image
    pixels = np.asarray(image)
    return _from_array(pixels.astype(np.uint16) if image.mode.startswith("I;16") else pixels)


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"an image array is [height, width, channels], not {pixels.shape}")
    if pixels.dtype == np.uint8:
        return Image.fromarray(pixels)
    if pixels.dtype.kind not in "buif" or not 0 <= pixels.min() <= pixels.max() <= 65535:
        raise InputError("an image array holds numbers from 0 to 1, 255 or 65535")
    if pixels.dtype == np.uint16 or pixels.max() > 255:
        white = 65535
    else:
        white = 1 if pixels.dtype.kind in "bf" and pixels.max() < 1.5 else 255
    return Image.fromarray(np.rint(pixels * (255 / white)).clip(0, 255).astype(np.uint8))
