import json

import pytest

from vqa.commands import evaluate
from vqa.prediction import shuffle_images
from vqa.questions import Question


@pytest.fixture
def run(pipeline, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(evaluate, "load_pipeline", lambda _: pipeline)

    def run(questions, *args):
        (tmp_path / "q.json").write_text(json.dumps(questions))
        assert (
            evaluate.main(["--questions", str(tmp_path / "q.json"), "--json", *map(str, args)]) == 0
        )
        out, err = capsys.readouterr()
        return json.loads(out), err

    return run


def test_matching_is_exact_and_absent_figures_are_null(run, tmp_path):
    answers = {"01": "woman", "02": "woman", "03": "woman", "04": "woman"}
    predicted = {"01": "woman", "02": "man", "03": ""}
    (tmp_path / "p.json").write_text(
        json.dumps([{"questionId": i, "prediction": p} for i, p in predicted.items()])
    )
    questions = {i: {"imageId": "x", "question": "Who?", "answer": a} for i, a in answers.items()}
    report, _ = run(questions, "--score", tmp_path / "p.json")
    assert (report["questions"], report["accuracy"], report["unanswered"]) == (4, 0.25, 2)
    assert report["interval"] == [0.0456, 0.6994]
    assert report["binary"]["accuracy"] is None


def test_a_missing_image_or_an_empty_question_counts_as_wrong(run, examples, tmp_path):
    questions = {
        "01": {"imageId": "cat", "question": "Is there a cat?", "answer": "yes"},
        "02": {"imageId": "lost", "question": "Is there a cat?", "answer": "no"},
        "03": {"imageId": "cat", "question": "", "answer": "no"},
    }
    report, err = run(questions, "--images", examples, "--predictions", tmp_path / "p.json")
    assert (report["questions"], report["accuracy"]) == (3, pytest.approx(1 / 3))
    assert "lost" in err and "question 03: the question is empty" in err
    assert json.loads((tmp_path / "p.json").read_bytes())[:2] == [
        {"questionId": "01", "prediction": "yes"},
        {"questionId": "02", "prediction": ""},
    ]


def test_without_answers_it_writes_predictions(run, examples, tmp_path):
    questions = {"1": {"imageId": "court", "question": "What is the man holding?"}}
    report, _ = run(
        questions, "--graphs", examples / "court.json", "--predictions", tmp_path / "p.json"
    )
    assert report["accuracy"] is None
    assert json.loads((tmp_path / "p.json").read_bytes()) == [
        {"questionId": "1", "prediction": "racket"}
    ]


def test_images_seen_in_training_are_reported_apart(run, pipeline, examples, tmp_path):
    seen, court = (
        min(pipeline.model.trained_images),
        json.loads((examples / "court.json").read_bytes())["court"],
    )
    (tmp_path / "g.json").write_text(json.dumps({seen: court, "new": court}))
    questions = {
        "1": {"imageId": seen, "question": "What is the man holding?", "answer": "racket"},
        "2": {"imageId": "new", "question": "What is the man holding?", "answer": "bat"},
    }
    report, _ = run(questions, "--graphs", tmp_path / "g.json")
    assert (report["seen"]["accuracy"], report["unseen"]["accuracy"]) == (1, 0)


def test_shuffling_leaves_no_question_with_its_own_image():
    questions = [Question(str(n), str(n % 5), "Who?", None, None) for n in range(20)]
    assert all(
        a.image_id != b.image_id for a, b in zip(questions, shuffle_images(questions), strict=True)
    )
