import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageColor

from scene_graph.drawing import BLUE, GREEN
from vqa.commands import answer


@pytest.fixture
def run(pipeline, monkeypatch, capsys):
    monkeypatch.setattr(answer, "load_pipeline", lambda _: pipeline)
    return lambda *args: (answer.main([str(arg) for arg in args]), *capsys.readouterr())


def in_new_process(*args, **environment):
    program = "from vqa.commands.answer import main; raise SystemExit(main())"
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, args)],
        env=os.environ | environment, capture_output=True, text=True, timeout=300,
    )  # fmt: skip
    return done.returncode, done.stdout, done.stderr


def test_a_normal_run_prints_only_answers_and_needs_no_network(pipeline, examples):
    pipeline(examples / "cat.jpg", "Is there a cat?")  # so that the models are cached
    asked = examples / "cat.jpg", "What animal is this?", "Is there a bus?"
    assert (
        in_new_process(*asked) == in_new_process(*asked, HF_HUB_OFFLINE="1") == (0, "cat\nno\n", "")
    )


def test_a_model_that_cannot_be_downloaded_is_one_line(examples, tmp_path):
    code, out, err = in_new_process(
        examples / "cat.jpg", "Is there a cat?", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path)
    )
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert "all-MiniLM-L6-v2" in err and "--encoder FOLDER" in err


def test_explain_top_k_and_json(run, examples):
    asked = examples / "court.json", "What is the man holding?"
    assert run(*asked) == (0, "racket\n", "")
    assert run(*asked, "--explain")[1].endswith("): man -holding-> racket\n")
    [result] = json.loads(run(*asked, "--json")[1])
    assert (result["image"], result["answer"]) == ("court", "racket")
    assert [step["box"] for step in result["paths"][0]["steps"]] == [
        [80, 90, 210, 420],
        [190, 150, 270, 260],
    ]
    assert run(examples / "coffee.jpg", "What is on the table?", "--top-k", 3)[1].count("(") == 3


def test_a_guess_is_flagged(run, examples):
    code, out, err = run(examples / "court.json", "Why is the man smiling?")
    assert (code, out.count("\n")) == (0, 1)
    assert "is a guess (confidence 0." in err


def test_the_drawing_has_the_walks_boxes(run, examples, tmp_path):
    run(examples / "court.json", "What is the man holding?", "--draw", tmp_path / "walk.png")
    pixels, scale = np.asarray(Image.open(tmp_path / "walk.png")), 720 / 640
    assert tuple(pixels[round(400 * scale), round(80 * scale) + 1]) == ImageColor.getrgb(BLUE)
    assert tuple(pixels[round(170 * scale), round(270 * scale) - 1]) == ImageColor.getrgb(GREEN)


def test_a_folder_finishes_past_a_bad_photo(run, examples, tmp_path):
    for folder, photo in (("a", "cat.jpg"), ("b", "coffee.jpg")):
        (tmp_path / folder).mkdir()
        shutil.copy(examples / photo, tmp_path / folder / "IMG_0001.JPG")
    (tmp_path / "a" / "IMG_0000.JPG").touch()
    (tmp_path / "a" / "IMG_0001.xmp").touch()
    code, out, err = run(tmp_path, "Is there a cat?")
    assert out == f"{tmp_path / 'a' / 'IMG_0001.JPG'}\tyes\n{tmp_path / 'b' / 'IMG_0001.JPG'}\tno\n"
    assert (code, err) == (1, f"vqa-answer: {tmp_path / 'a' / 'IMG_0000.JPG'}: the file is empty\n")


def test_a_graph_is_chosen_by_its_id_as_a_string(run, toy_records, tmp_path):
    (path := tmp_path / "graphs.json").write_text(json.dumps(toy_records))
    held = toy_records["0007"]["objects"]["2"]["name"]
    assert run(path, "What is the person holding?", "--image-id", "0007")[1] == f"{held}\n"
    assert "no graph for image '7'" in run(path, "What is it?", "--image-id", "7")[2]
    assert "--image-id 0000" in run(path, "What is it?")[2]


def test_refusals_are_one_line_and_lose_nothing(run, examples, tmp_path):
    photo = shutil.copy(examples / "cat.jpg", tmp_path)
    for args, cause in [
        (("nowhere.jpg", "Is it?"), "nowhere.jpg: No such file"),
        ((photo, "What", "is", "this?"), 'in quotes: "What is this?"'),
        ((photo, ""), "the question is empty"),
        ((photo, "Is it?", "--draw", photo), "would overwrite their input"),
        ((photo, "Is it?", "--draw", tmp_path / "walk.txt"), "ends in .png"),
    ]:
        code, out, err = run(*args)
        assert (code, out, err.count("\n")) == (1, "", 1)
        assert cause in err
    assert (tmp_path / "cat.jpg").read_bytes() == (examples / "cat.jpg").read_bytes()


def test_the_very_first_run_downloads_everything_and_answers(examples, tmp_path):
    asked = examples / "cat.jpg", "What animal is this?"
    caches = {"HF_HUB_CACHE": str(tmp_path), "VQA_CACHE": str(tmp_path / "ours")}
    code, out, err = in_new_process(*asked, "--fast", **caches)
    assert (code, out) == (0, "cat\n")
    assert "downloading google/owlvit-base-patch32 (613 MB)" in err and "100%" in err
    assert not list(tmp_path.glob("*blip*"))
    code, out, err = in_new_process(*asked, **caches)
    assert (code, out) == (0, "cat\n") and "blip-vqa-base (1,539 MB)" in err

    # The downloaded folders serve as local copies, but not without their vocabulary.
    [detector], [encoder] = (
        tmp_path.glob(f"*{name}*/snapshots/*") for name in ("owlvit", "MiniLM")
    )
    local = *asked, "--fast", "--detector", detector, "--encoder", encoder
    assert in_new_process(*local, HF_HUB_OFFLINE="1", VQA_CACHE=str(tmp_path / "ours"))[:2] == (
        0,
        "cat\n",
    )
    for file in [*encoder.glob("tokenizer*"), *encoder.glob("vocab*")]:
        file.unlink()
    assert "not a folder with all of a model's files" in in_new_process(*local)[2]
