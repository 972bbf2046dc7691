"""Floors on real questions. They need the data sets, in the folder that VQA_DATA names."""

import json
import os
from pathlib import Path

import pytest

from vqa.commands import evaluate

DATA = Path(os.environ.get("VQA_DATA", Path(__file__).parents[3] / "shared" / "data"))
pytestmark = pytest.mark.skipif(not (DATA / "gqa").is_dir(), reason="VQA_DATA has no GQA")


@pytest.fixture
def accuracy(pipeline, monkeypatch, capsys):
    def accuracy(*args):
        assert evaluate.main([*map(str, args), "--json"]) == 0
        return json.loads(capsys.readouterr().out)["accuracy"]

    monkeypatch.setattr(evaluate, "load_pipeline", lambda _: pipeline)
    return accuracy


def test_true_graphs(accuracy):
    questions, graphs = (
        DATA / "gqa" / f"check_{part}.json" for part in ("questions", "sceneGraphs")
    )
    assert accuracy("--questions", questions, "--graphs", graphs) >= 0.95


@pytest.mark.parametrize(
    ("file", "floor"), [("gqa/testdev_questions.json", 0.55), ("coco/check_questions.json", 0.62)]
)
def test_the_first_photos(accuracy, tmp_path, file, floor):
    questions = json.loads((DATA / file).read_bytes())
    first = sorted({record["imageId"] for record in questions.values()})[:16]
    kept = {key: record for key, record in questions.items() if record["imageId"] in first}
    (tmp_path / "q.json").write_text(json.dumps(kept))
    assert (
        accuracy("--questions", tmp_path / "q.json", "--images", (DATA / file).with_name("images"))
        >= floor
    )
