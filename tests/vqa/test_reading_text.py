"""Text in a photo becomes nodes with boxes."""

import pytest
from PIL import Image, ImageDraw, ImageFont

from scene_graph.store import GraphStore
from vqa import photo_graphs
from vqa.commands import graph as graph_command
from vqa.picture import draw_answer

QUESTION = "What does the sign say?"


@pytest.fixture
def signed(examples, tmp_path):
    """The cat, beside a red sign."""
    with Image.open(examples / "cat.jpg") as photo:
        pen = ImageDraw.Draw(photo)
        pen.rectangle([10, 200, 230, 290], "red", "white", 5)
        pen.text((120, 245), "BEWARE", "white", ImageFont.load_default(48), "mm")
        photo.save(tmp_path / "signed.png")
    return tmp_path / "signed.png"


def test_a_sign_is_read_with_its_box(pipeline, signed):
    best = pipeline(signed, QUESTION)[0]
    assert (best["answer"], best["label"], best["basis"]) == ("BEWARE", "beware", "walk")
    assert "-says-> BEWARE" in best["walk"]
    x0, y0, x1, y1 = best["paths"][0]["steps"][-1]["box"]
    assert 10 < x0 < 60 and 180 < x1 < 230 and 200 < y0 < 245 < y1 < 290


def test_nothing_is_read_for_other_questions(pipeline, signed, monkeypatch):
    monkeypatch.setattr(photo_graphs, "read_text", lambda _: pytest.fail("it was read"))
    photo = pipeline.perceive(signed, remember=False)
    assert pipeline.answer(photo, [("is", "there", "a", "cat")], 1)[0][0]["answer"] == "yes"


def test_a_store_answers_as_its_photo_did_and_is_drawn_on(pipeline, signed, monkeypatch):
    questions = [QUESTION, "What animal is this?", "What colour is the bus?", "Describe it"]
    answers = pipeline(signed, questions)
    monkeypatch.setattr(graph_command, "load_pipeline", lambda _: pipeline)
    store = signed.with_suffix(".h5")
    assert graph_command.main([str(signed), "-o", str(store)]) == 0
    signed.unlink()
    stored = GraphStore(store).sighting("signed")
    assert pipeline(stored, questions) == answers
    drawing = draw_answer(stored, QUESTION, answers[0][0])
    assert len(drawing.getcolors(1 << 24)) > 10_000  # which a blank canvas would not have
