import pytest
from PIL import Image

from reasoning.errors import InputError
from scene_graph.drawing import BLUE, Box, draw, save_drawing
from scene_graph.photo import load_photo

BLANK = Image.new("RGB", (64, 48), "white")


def test_accents_and_other_alphabets_are_drawn_as_letters():
    letters = "ëéłжλ\U0010fffd"  # no font has the last, so it shows the empty box
    pages = {
        draw(load_photo(BLANK), [Box((9, 9, 40, 40), letter, BLUE)], [], []).tobytes()
        for letter in letters
    }
    assert len(pages) == len(letters)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_a_drawing_replaces_a_drawing_but_never_a_photo(tmp_path, suffix):
    for colour in ("red", "black"):
        save_drawing(Image.new("RGB", (8, 8), colour), path := tmp_path / f"walk.{suffix}")
    assert max(Image.open(path).getpixel((0, 0))) < 9
    BLANK.save(path := tmp_path / f"holiday.{suffix}")
    with pytest.raises(InputError, match="holds something other than a drawing"):
        save_drawing(BLANK, path)
