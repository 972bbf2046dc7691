"""Any photo, as the upright RGB picture that a viewer shows."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, UnidentifiedImageError

from reasoning.errors import InputError

MAX_PIXELS = 150_000_000
MAX_UPLOAD_PIXELS = 52_000_000  # of formats other than JPEG and PNG, whose decoders keep copies
WORKING_SIDE = 1024  # enough for the detector and for drawings
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "TIFF", "PPM")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}  # by EXIF orientation; from 5 on they swap width and height
_STRIP_PIXELS = 4_000_000  # converted at a time, so that a huge photo is never copied whole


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
        return _decode(io.BytesIO(content), not content, MAX_UPLOAD_PIXELS)


def small_copy(photo: Photo) -> bytes:
    """A JPEG of at most WORKING_SIDE pixels a side, without metadata such as where it was taken."""
    image = photo.image.copy()
    image.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BICUBIC)
    image.info.clear()
    image.save(content := io.BytesIO(), "JPEG", quality=90)
    return content.getvalue()


def _decode(
    file: str | os.PathLike[str] | io.BytesIO, is_empty: bool, most_pixels: int | None = None
) -> Photo:
    if is_empty:
        raise ValueError("the file is empty")
    register_heif_opener()
    with Image.open(file, formats=_FORMATS) as image:
        size = image.size
        if (
            most_pixels
            and image.format not in ("JPEG", "MPO", "PNG")
            and size[0] * size[1] > most_pixels
        ):
            raise ValueError(
                f"a {image.format} file may have {most_pixels:,} pixels; send it as a JPEG"
            )
        image.draft(None, (WORKING_SIDE, WORKING_SIDE))  # JPEG decodes straight to small
        return _as_viewed(image, size)


@contextmanager
def _naming_faults(name: object) -> Iterator[None]:
    try:
        # Of damaged metadata, and of size: the limit here is ours.
        with warnings.catch_warnings(action="ignore"), _long_metadata():
            yield
    except UnidentifiedImageError as error:
        raise InputError(f"{name}: not a readable image") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: more than {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{name}: {cause}") from error


@contextmanager
def _long_metadata() -> Iterator[None]:
    """Editors leave megabytes of history in a PNG. Pillow's limit on the total still holds."""
    usual, PngImagePlugin.MAX_TEXT_CHUNK = (
        PngImagePlugin.MAX_TEXT_CHUNK,
        PngImagePlugin.MAX_TEXT_MEMORY,
    )
    try:
        yield
    finally:
        PngImagePlugin.MAX_TEXT_CHUNK = usual


def _as_viewed(image: Image.Image, size: tuple[int, int]) -> Photo:
    if not 0 < size[0] * size[1] <= MAX_PIXELS:
        raise ValueError(f"{size[0]} x {size[1]} pixels; a photo has 1 to {MAX_PIXELS:,}")
    profile, image_format = image.info.get("icc_profile"), image.format
    small = _reduced(image)
    # Only this tag is read, since others are often mistyped. Pillow turns a TIFF itself.
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    image = small
    if orientation in _TURNS and image_format != "TIFF":
        image = image.transpose(_TURNS[orientation])
        size = size[::-1] if orientation >= 5 else size
    if profile:
        # Like a viewer, show the plain colours when the profile is damaged or for another mode.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
    return Photo(image.convert("RGB"), size)


def _reduced(image: Image.Image) -> Image.Image:
    """In 8 bits and on white, at about the working size."""
    image.load()
    (width, height), factor = image.size, max(max(image.size) // WORKING_SIDE, 1)
    rows = max(_STRIP_PIXELS // (width * factor), 1) * factor
    peak = (
        65535
        if image.mode.startswith("I;16")
        else image.getextrema()[1]
        if image.mode in ("I", "F")
        else None
    )
    small = None
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height)))
        if peak is not None:  # Pillow's own conversion would clip deep greyscale to white
            strip = _from_array(np.asarray(strip), peak)
        elif strip.has_transparency_data:
            white = Image.new("RGBA", strip.size, "white")
            strip = Image.alpha_composite(white, strip.convert("RGBA")).convert("RGB")
        elif strip.mode in ("P", "1"):
            strip = strip.convert("RGB")
        small = small or Image.new(strip.mode, (-(-width // factor), -(-height // factor)))
        small.paste(strip.reduce(factor), (0, top // factor))
    assert small is not None
    return small


def _from_array(pixels: np.ndarray, peak: Any = None) -> Image.Image:
    """`peak` is the brightest value of the whole picture, if these pixels are a part."""
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"an image array is [height, width, channels], not {pixels.shape}")
    if pixels.dtype == np.uint8:
        return Image.fromarray(pixels)
    if pixels.dtype.kind not in "buif" or not 0 <= pixels.min() <= pixels.max() <= 65535:
        raise InputError("an image array holds numbers from 0 to 1, 255 or 65535")
    peak = pixels.max() if peak is None else peak
    if pixels.dtype == np.uint16 or peak > 255:
        white = 65535
    else:
        white = 1 if pixels.dtype.kind in "bf" and peak < 1.5 else 255
    return Image.fromarray(np.rint(pixels * (255 / white)).clip(0, 255).astype(np.uint8))
