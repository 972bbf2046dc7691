import json
import os
import shutil

import pytest
from PIL import Image

from scene_graph.gqa import read_graphs
from scene_graph.store import GraphStore
from vqa import Pipeline
from vqa.commands import answer, graph, train
from vqa.photo_graphs import PhotoGraphs

IDS = ["a/IMG_1", "b/IMG_1"]


@pytest.fixture
def photos(examples, tmp_path):
    for key, photo in zip(IDS, ("cat.jpg", "coffee.jpg"), strict=True):
        (tmp_path / "photos" / key).parent.mkdir(parents=True)
        shutil.copy(examples / photo, tmp_path / "photos" / f"{key}.JPG")
    return tmp_path / "photos"


@pytest.fixture
def run(pipeline, monkeypatch, capsys):
    for command in (answer, graph):
        monkeypatch.setattr(command, "load_pipeline", lambda _: pipeline)
    return lambda command, *args: (command.main([*map(str, args)]), *capsys.readouterr())


def test_a_store_answers_exactly_as_its_photos_do(run, photos, tmp_path):
    assert run(graph, photos, "-o", tmp_path / "g.h5") == (
        0,
        f"{tmp_path / 'g.h5'}: 2 graphs\n",
        "",
    )
    assert run(answer, tmp_path / "g.h5", "Is there a cat?")[1] == "a/IMG_1\tyes\nb/IMG_1\tno\n"
    asked = "What is on the table?", "Is there a theremin?", "--json", "--top-k", 3
    stored, fresh = (
        json.loads(run(answer, source, *asked)[1]) for source in (tmp_path / "g.h5", photos)
    )
    assert [result["answers"] for result in stored] == [result["answers"] for result in fresh]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g.h5", "photos"]
    assert (
        "a detector's guesses"
        in run(train, "--graphs", tmp_path / "g.h5", "-o", tmp_path / "run")[2]
    )


def test_gqa_json_and_drawings(run, photos, tmp_path):
    assert run(graph, photos, "-o", tmp_path / "g.json", "--draw", photos)[0] == 0
    graphs = dict(read_graphs(tmp_path / "g.json"))
    assert list(graphs) == IDS
    assert ["cat" in map(g.name, range(g.num_nodes)) for g in graphs.values()] == [True, False]
    assert ("plate", "under", "cup") in graphs[IDS[1]].triples()
    assert Image.open(photos / "b" / "IMG_1.graph.jpg").width == 720

    run(graph, photos, "-o", tmp_path / "g.h5")  # the drawings are not taken for photos
    run(graph, tmp_path / "g.h5", "-o", tmp_path / "exported.json")
    assert (tmp_path / "exported.json").read_bytes() == (tmp_path / "g.json").read_bytes()


def test_a_bad_photo_is_reported_and_namesakes_are_kept_apart(run, photos, tmp_path):
    (photos / "a" / "empty.png").touch()
    code, _, err = run(graph, photos / "a", photos / "b", "-o", tmp_path / "g.h5")
    assert code == 1 and "empty.png: the file is empty" in err
    assert list(GraphStore(tmp_path / "g.h5")) == [
        (photos / f"{key}.JPG").as_posix() for key in IDS
    ]


def test_an_interrupted_run_looks_only_at_the_rest(run, photos, tmp_path, monkeypatch):
    look, seen = PhotoGraphs.detect, []

    def interrupted(graphs, photo):
        seen.append(photo.size)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return look(graphs, photo)

    monkeypatch.setattr(PhotoGraphs, "detect", interrupted)
    assert run(graph, photos, "-o", tmp_path / "g.h5")[0] == 130
    assert "going on after 1 photos" in run(graph, photos, "-o", tmp_path / "g.h5")[2]
    assert (len(seen), list(GraphStore(tmp_path / "g.h5"))) == (3, IDS)


def test_two_processes_share_the_photos(run, torchrun, photos, tmp_path):
    torchrun("graph", photos, "-o", tmp_path / "g.h5")
    assert run(answer, tmp_path / "g.h5", "Is there a cat?")[1] == "a/IMG_1\tyes\nb/IMG_1\tno\n"


def test_refusals(run, photos, examples, tmp_path):
    court = shutil.copy(examples / "court.json", tmp_path)
    for args, cause in [
        ((photos,), "pass -o"),
        ((photos, "-o", tmp_path / "g.csv"), "ends in .h5 or .json"),
        ((court, "-o", court), "would overwrite their input"),
        ((court, court, "-o", tmp_path / "g.json"), "image court has two graphs"),
        ((court, photos, "-o", tmp_path / "g.json"), "not both"),
    ]:
        code, out, err = run(graph, *args)
        assert (code, out) == (1, "") and cause in err


def test_only_an_earlier_output_is_replaced(run, examples, tmp_path):
    court, out = examples / "court.json", tmp_path / "out.json"
    assert [run(graph, court, "-o", out)[0] for _ in range(2)] == [0, 0]
    out.chmod(0o444)
    assert "read-only" in run(graph, court, "-o", out)[2]
    questions = json.dumps({"1": {"imageId": "court", "question": "Who is it?"}})
    for name, text in {
        "questions.json": questions,
        "mine.json": court.read_text(),
        "a.h5": "x",
    }.items():
        (path := tmp_path / name).write_text(text)
        code, _, err = run(graph, court, "-o", path)
        assert (code, path.read_text()) == (1, text) and "holds something other than" in err


@pytest.mark.parametrize("name", ["g.h5", "g.json"])
def test_a_rerun_on_unreadable_photos_keeps_their_graphs(run, photos, tmp_path, name):
    run(graph, photos, "-o", out := tmp_path / name)
    whole = out.read_bytes()
    (photos / f"{IDS[0]}.JPG").write_text("")
    code, _, err = run(graph, photos, "-o", out)
    assert (code, out.read_bytes()) == (1, whole) and "is left as it was" in err


def test_no_photo_is_dropped_by_a_touch_or_by_a_second_run(run, photos, tmp_path, monkeypatch):
    detect, second = PhotoGraphs.detect, []

    def disturbed(graphs, photo):
        for path in photos.rglob("*.JPG"):
            os.utime(path, (0, 1000 + len(second)))
        second.append(run(graph, photos, "-o", tmp_path / "g.h5"))
        return detect(graphs, photo)

    monkeypatch.setattr(PhotoGraphs, "detect", disturbed)
    assert run(graph, photos, "-o", tmp_path / "g.h5")[0] == 0
    assert list(GraphStore(tmp_path / "g.h5")) == IDS
    assert second[0][0] == 1 and "already running" in second[0][2]


def test_a_store_of_a_few_names_still_finds_others(run, pipeline, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(
        graph, "load_pipeline", lambda _: Pipeline.from_pretrained(labels=["cup"], only_labels=True)
    )
    run(graph, examples / "coffee.jpg", "-o", tmp_path / "g.h5")
    assert GraphStore(tmp_path / "g.h5")["coffee"].name(0) == "cup"
    _, out, err = run(answer, tmp_path / "g.h5", "Is there a spoon?")
    assert out == "coffee\tyes\n" and "made with --only-labels" in err
