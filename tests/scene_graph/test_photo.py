import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin
from pillow_heif import register_heif_opener

from reasoning.errors import InputError
from scene_graph import photo
from scene_graph.folders import find_photos
from scene_graph.photo import load_photo, read_photo

register_heif_opener()
# How a camera stores the upright picture under each EXIF orientation.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.fixture
def picture():
    """Grey, with a red top left corner."""
    image = Image.new("RGB", (96, 64), (120, 120, 120))
    image.paste((200, 30, 30), (0, 0, 48, 32))
    return image


def assert_shows(loaded, expected, tolerance=4):
    assert (loaded.size, loaded.image.mode) == (expected.size, "RGB")
    difference = np.asarray(loaded.image, float) - np.asarray(expected.convert("RGB"), float)
    assert np.abs(difference).mean() < tolerance


@pytest.mark.parametrize("suffix", ["JPG", "png", "webp", "avif", "heic", "bmp", "gif", "tiff"])
def test_formats(picture, tmp_path, suffix):
    picture.save(path := tmp_path / f"photo.{suffix}")
    assert_shows(load_photo(path), picture)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "PA", "1", "RGBA", "CMYK", "YCbCr", "LAB"])
def test_modes(picture, tmp_path, mode):
    image = picture.quantize().convert(mode) if mode in ("P", "PA") else picture.convert(mode)
    image.save(path := tmp_path / "photo.tiff")
    assert_shows(load_photo(path), image if mode in ("L", "LA", "1") else picture)


@pytest.mark.parametrize(
    ("dtype", "white"), [(np.uint16, 65535), (np.int32, 65535), (np.float32, 1)]
)
def test_deep_greyscale_is_scaled_not_clipped(picture, tmp_path, dtype, white):
    grey = picture.convert("L")
    Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype)).save(
        path := tmp_path / "deep.tiff"
    )
    assert_shows(load_photo(path), grey, 1)


def test_colour_under_full_transparency_is_not_seen(tmp_path):
    white = Image.new("RGB", (8, 8), "white")
    assert_shows(load_photo(Image.new("RGBA", (8, 8), (255, 0, 0, 0))), white, 1e-9)
    Image.new("RGB", (8, 8), "red").quantize().save(path := tmp_path / "keyed.png", transparency=0)
    assert_shows(load_photo(path), white, 1e-9)


def test_colour_profiles_are_applied_and_damaged_ones_ignored(picture, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    picture.save(path := tmp_path / "photo.png", icc_profile=swapped)
    assert_shows(load_photo(path), Image.merge("RGB", picture.split()[::-1]))
    picture.save(path, icc_profile=b"damaged")
    assert_shows(load_photo(path), picture)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tiff"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_orientation(picture, tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture.transpose(STORED_AS[orientation]).save(
        path := tmp_path / f"a.{suffix}", exif=exif.tobytes()
    )
    assert_shows(load_photo(path), picture)
    with Image.open(path) as opened:
        assert_shows(load_photo(opened), picture)


def test_arrays(picture):
    pixels = np.asarray(picture)
    for array in (pixels, pixels / 255, pixels.astype(np.int64), pixels.astype(np.float32)):
        assert_shows(load_photo(array), picture, 0.01)
    for array in (pixels.transpose(2, 0, 1), pixels[:0], pixels - 200.0, pixels * np.nan):
        with pytest.raises(InputError, match="an image array"):
            load_photo(array)


def test_a_large_photo_is_shrunk_but_keeps_its_size(tmp_path):
    Image.new("RGB", (8000, 6000)).save(path := tmp_path / "large.jpg")
    loaded = load_photo(path)
    assert loaded.size == (8000, 6000)
    assert max(loaded.image.size) < 2 * photo.WORKING_SIDE


def test_too_many_pixels_are_refused(picture, monkeypatch):
    monkeypatch.setattr(photo, "MAX_PIXELS", 6000)
    with pytest.raises(InputError, match="96 x 64 pixels"):
        load_photo(picture)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic"])
def test_a_truncated_file_is_named(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (99, 99, 3), dtype=np.uint8)
    Image.fromarray(noise).save(path := tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match=rf"^[^\n]*cut\.{suffix}: [^\n]+$"):
        load_photo(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "the file is empty"), (b"hi", "not a readable")],
)
def test_other_bad_files_are_named(tmp_path, content, cause):
    path = tmp_path / "bad.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.jpg: {cause}"):
        load_photo(path)


def test_folders_skip_sidecars_and_keep_namesakes_apart(tmp_path):
    photos = ["a/IMG_0001.JPG", "b/IMG_0001.JPG"]
    for name in [*photos, "a/._IMG_0001.JPG", "a/IMG_0001.xmp", "Thumbs.db", ".thumbnails/x.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_photos(tmp_path) == [tmp_path / name for name in photos]


def test_links_are_followed_once_and_what_is_left_out_is_reported(tmp_path, caplog):
    for name in ("elsewhere/a.jpg", "album/b.jpg", "album/c.CR2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    album = tmp_path / "album"
    for name, target in {"trip": "elsewhere", "loop": "album", "gone.jpg": "nowhere"}.items():
        (album / name).symlink_to(tmp_path / target)
    assert find_photos(album) == [album / "b.jpg", album / "gone.jpg", album / "trip" / "a.jpg"]
    assert "left out 1 " in caplog.text and "c.CR2" in caplog.text


@pytest.mark.parametrize("tag", [0x011A, 0x0128, 0x010F, 0x8825, 0x8769])
@pytest.mark.parametrize("kind", [1, 2, 7, 9])
def test_a_mistyped_exif_tag_does_not_hide_the_orientation(picture, tmp_path, tag, kind):
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack(
        "<HHI4s", tag, kind, 1, b"7\xff\xff\xff"
    )
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    picture.transpose(STORED_AS[6]).save(path := tmp_path / "a.jpg", exif=exif)
    assert_shows(load_photo(path), picture)


def test_a_png_with_megabytes_of_metadata(picture, tmp_path):
    (notes := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", "<x/>" * 800_000, zip=True)
    picture.save(path := tmp_path / "edited.png", pnginfo=notes)
    usual = PngImagePlugin.MAX_TEXT_CHUNK
    assert_shows(load_photo(path), picture)
    assert usual == PngImagePlugin.MAX_TEXT_CHUNK


def test_strips_join_up(picture, monkeypatch):
    monkeypatch.setattr(photo, "WORKING_SIDE", 30)
    monkeypatch.setattr(photo, "_STRIP_PIXELS", 96 * 7)
    assert load_photo(picture.convert("RGBA")).image.tobytes() == picture.reduce(3).tobytes()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_huge_transparent_png_is_held_once(tmp_path):
    Image.new("RGBA", (8000, 6000), (9, 9, 9, 99)).save(
        path := tmp_path / "a.png", compress_level=1
    )
    program = (
        "import sys; from scene_graph.photo import load_photo; load_photo(sys.argv[1]);"
        "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )
    kilobytes = int(subprocess.check_output([sys.executable, "-c", program, path]))
    assert kilobytes < 2 * 8000 * 6000 * 4 / 1024


def test_an_upload_in_a_costly_format_has_a_lower_limit(picture, tmp_path, monkeypatch):
    monkeypatch.setattr(photo, "MAX_UPLOAD_PIXELS", 6000)
    for suffix in ("png", "webp"):
        picture.save(tmp_path / f"a.{suffix}")
    assert_shows(read_photo((tmp_path / "a.png").read_bytes()), picture)
    with pytest.raises(InputError, match="a WEBP file may have 6,000 pixels"):
        read_photo((tmp_path / "a.webp").read_bytes())
