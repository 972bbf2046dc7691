import json
import tracemalloc

import pytest

from vqa.commands import evaluate, graph
from vqa.evaluation import answering
from vqa.evaluation.predict import shuffled

HOLDING = {"imageId": "court", "question": "What is the man holding?", "answer": "racket"}


@pytest.fixture
def command(pipeline, monkeypatch, capsys):
    monkeypatch.setattr(evaluate, "load_pipeline", lambda _: pipeline)

    def command(*args):
        status = evaluate.main([*map(str, args)])
        return status, *capsys.readouterr()

    return command


@pytest.fixture
def run(command, tmp_path):
    def run(questions, *args):
        (tmp_path / "q.json").write_text(json.dumps(questions))
        status, out, err = command("--questions", tmp_path / "q.json", "--json", *args)
        assert status == 0, err
        return json.loads(out), err

    return run


def toy_questions(toy_records, copies=1):
    return {
        f"{key}-{copy}": {
            "imageId": key,
            "question": "What is on the table?",
            "answer": record["objects"]["3"]["name"],
        }
        for copy in range(copies)
        for key, record in toy_records.items()
    }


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


def test_peoples_answers_get_vqas_credit_and_are_reported_by_type(run, examples):
    asked = {"imageId": "cat", "question": "What animal is this?"}
    questions = {
        "1": asked | {"answers": ["Cat"] * 2 + ["kitten"] * 8, "type": "naming"},
        "2": asked | {"answer": "Cat ", "type": "plain"},
        "3": {"imageId": "cat", "question": "Is the bus red?", "answer": "no", "type": "plain"},
    }
    report, _ = run(questions, "--images", examples)
    by_type = {name: row["accuracy"] for name, row in report["type"].items()}
    assert by_type == pytest.approx({"naming": 0.6, "plain": 1})
    assert {name: row["questions"] for name, row in report["basis"].items()} == {
        "walk": 2,
        "absence": 1,
    }


def test_without_answers_it_writes_predictions_in_gqas_words(run, examples, tmp_path):
    questions = {"1": {"imageId": "court", "question": "Where is the woman?"}}
    report, _ = run(
        questions, "--graphs", examples / "court.json", "--predictions", tmp_path / "p.json"
    )
    assert report["accuracy"] is None
    assert json.loads((tmp_path / "p.json").read_bytes()) == [
        {"questionId": "1", "prediction": "bench"}
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.json", "q.json"]


def test_seen_images_and_reachable_answers_are_reported_apart(run, pipeline, examples, tmp_path):
    seen = min(pipeline.model.trained_images)
    court = json.loads((examples / "court.json").read_bytes())["court"]
    (tmp_path / "g.json").write_text(json.dumps({seen: court, "new": court}))
    questions = {
        "1": HOLDING | {"imageId": seen},
        "2": HOLDING | {"imageId": "new", "answer": "bat"},
    }
    report, _ = run(questions, "--graphs", tmp_path / "g.json")
    assert (report["seen"]["accuracy"], report["unseen"]["accuracy"]) == (1, 0)
    assert (report["reachable"], report["where_reachable"]["accuracy"]) == (0.5, 1)
    assert report["calibration_error"] == pytest.approx(0.5, abs=0.05)


def test_a_store_answers_as_its_json_does(run, toy_records, tmp_path, capsys):
    (tmp_path / "g.json").write_text(json.dumps(toy_records))
    assert graph.main([str(tmp_path / "g.json"), "-o", str(tmp_path / "g.h5")]) == 0
    assert "40 graphs" in capsys.readouterr().out
    questions = toy_questions(toy_records)
    report, _ = run(questions, "--graphs", tmp_path / "g.h5")
    assert report == run(questions, "--graphs", tmp_path / "g.json")[0]
    assert report["accuracy"] == 1


@pytest.fixture
def release(examples, tmp_path):
    """Laid out as GQA's archives unpack."""
    court = json.loads((examples / "court.json").read_bytes())
    balanced = HOLDING | {
        "entailed": ["2"],
        "annotations": {"question": {}, "fullAnswer": {"5": "2"}},
    }
    entailed = {"imageId": "court", "question": "Is the man holding a racket?", "answer": "yes"}
    files = {
        "sceneGraphs/val_sceneGraphs.json": court,
        "questions1.2/val_balanced_questions.json": {"1": balanced},
        "questions1.2/val_all_questions.json": {"1": balanced, "2": entailed | {"isBalanced": False}},
        "questions1.2/testdev_balanced_questions.json": {"1": {"imageId": "cat", "question": "Is there a cat?", "answer": "yes"}},
        "questions1.2/submission_all_questions/part_0.json": {"1": {"imageId": "cat", "question": "Is there a cat?"}},
        "questions1.2/submission_all_questions/part_1.json": {"2": {"imageId": "cat", "question": "Is there a bus?"}},
        "eval/val_choices.json": {"1": {"valid": ["racket"], "plausible": ["bat"]}},
    }  # fmt: skip
    root = tmp_path / "gqa"
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(json.dumps(content))
    (root / "images").mkdir()
    (root / "images" / "cat.jpg").write_bytes((examples / "cat.jpg").read_bytes())
    return root


def test_the_release_gives_the_official_table_in_one_command(command, release):
    report = json.loads(command("--gqa", release, "--split", "val", "--json")[1])
    names = "questions", "accuracy", "consistency", "validity", "plausibility", "grounding"
    assert [report[name] for name in names] == pytest.approx([1, 1, 1, 1, 0, 1], abs=0.02)
    table = command("--gqa", release, "--split", "val_balanced")[1]
    assert "consistency 0 - needs every entailed question" in " ".join(table.split())
    assert json.loads(command("--gqa", release, "--split", "testdev", "--json")[1])["accuracy"] == 1
    assert (
        "it has submission_all, testdev_balanced, val_all"
        in command("--gqa", release, "--split", "dev")[2]
    )


def test_a_submission_has_every_id_once(command, release, tmp_path):
    arguments = "--gqa", release, "--split", "submission", "--predictions", tmp_path / "p.json"
    assert command(*arguments)[0] == 0
    rows = json.loads((tmp_path / "p.json").read_bytes())
    assert [tuple(row.values()) for row in rows] == [("1", "yes"), ("2", "no")]
    parts = release / "questions1.2" / "submission_all_questions"
    (parts / "part_2.json").write_bytes((parts / "part_1.json").read_bytes())
    status, _, err = command(*arguments)
    assert status == 1 and "part_2.json: the question id 2 appears twice" in err


def test_an_interrupted_run_goes_on_unless_its_inputs_changed(
    command, toy_records, tmp_path, monkeypatch
):
    (tmp_path / "g.json").write_text(json.dumps(toy_records))
    (tmp_path / "q.json").write_text(json.dumps(questions := toy_questions(toy_records, 8)))
    arguments = ["--questions", tmp_path / "q.json", "--graphs", tmp_path / "g.json", "--json"]
    arguments += ["--predictions", tmp_path / "p.json"]
    predict, answered = answering.predict, []

    def interrupted(*parts):
        for prediction in predict(*parts):
            answered.append(prediction.id)
            if len(answered) == 300:
                raise KeyboardInterrupt
            yield prediction

    monkeypatch.setattr(answering, "predict", interrupted)
    assert command(*arguments)[0] == 130
    with next(tmp_path.glob(".p.json.*/*")).open("a") as file:
        file.write('["cut sho')
    assert "going on" not in command(*arguments, "--shuffle")[2]
    answered[300:] = []
    _, out, err = command(*arguments)
    assert "going on after 256 answers" in err
    assert (len(answered), json.loads(out)["accuracy"]) == (300 + 320 - 256, 1)
    assert [row["questionId"] for row in json.loads((tmp_path / "p.json").read_bytes())] == list(
        questions
    )


def test_two_processes_give_the_report_of_one(run, torchrun, toy_records, tmp_path):
    (tmp_path / "g.json").write_text(json.dumps(toy_records))
    questions = toy_questions(toy_records) | {"lost": HOLDING}
    alone, _ = run(questions, "--graphs", tmp_path / "g.json", "--predictions", tmp_path / "1.json")
    result = torchrun(
        "evaluate", "--questions", tmp_path / "q.json", "--graphs", tmp_path / "g.json", "--json",
        "--predictions", tmp_path / "2.json",
    )  # fmt: skip
    together = json.loads(result.stdout)
    assert together.pop("calibration_error") == pytest.approx(
        alone.pop("calibration_error"), abs=1e-3
    )
    assert together == alone
    assert (tmp_path / "2.json").read_bytes() == (tmp_path / "1.json").read_bytes()


def test_memory_does_not_grow_with_the_questions(command, tmp_path):
    def peak(count):
        (tmp_path / "q.json").write_text(json.dumps({str(n): HOLDING for n in range(count)}))
        rows = [{"questionId": str(n), "prediction": "racket"} for n in range(count)]
        (tmp_path / "p.json").write_text(json.dumps(rows))
        tracemalloc.start()
        assert command("--questions", tmp_path / "q.json", "--score", tmp_path / "p.json")[0] == 0
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2000) * 1.5 > peak(20_000)


@pytest.mark.parametrize(
    ("questions", "predictions", "cause"),
    [
        ('{"1": {"question": "Who?"}}', "[]", "question 1 needs the fields imageId and question"),
        ('{"1": {"imageId": 1, "question": ["Who?"]}}', "[]", "question 1 has a field that is not"),
        ("{}", "[]", "no questions"),
        (json.dumps({"1": HOLDING}), '{"1": "cat"}', "p.json: expected a UTF-8 JSON list"),
        (json.dumps({"1": HOLDING}), '["cat"]', "p.json: expected a JSON list of {questionId"),
        (json.dumps({"1": HOLDING}), json.dumps([{"questionId": 1, "prediction": "a"}] * 2), "p.json: the question id 1 appears twice"),
    ],
)  # fmt: skip
def test_bad_files_are_refused_with_the_cause(command, tmp_path, questions, predictions, cause):
    (tmp_path / "q.json").write_text(questions)
    (tmp_path / "p.json").write_text(predictions)
    status, out, err = command("--questions", tmp_path / "q.json", "--score", tmp_path / "p.json")
    assert (status, out) == (1, "") and cause in err


def test_shuffling_leaves_no_question_with_its_own_image():
    other = shuffled(list("abcde"))
    assert sorted(other.values()) == list("abcde")
    assert all(image != asked_of for image, asked_of in other.items())
