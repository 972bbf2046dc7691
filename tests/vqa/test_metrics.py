"""Each of GQA's metrics against a case worked by hand, through `vqa-eval --score`."""

import json

import pytest

from vqa.commands.evaluate import main
from vqa.evaluation.tallies import CalibrationError


@pytest.fixture
def score(tmp_path, capsys):
    def score(questions, predictions, **files):
        """Each question is (answer, other fields); `files` are further options with contents."""
        records = {
            key: {"imageId": "x", "question": "What is it?", "answer": answer, **fields}
            for key, (answer, fields) in questions.items()
        }
        rows = [{"questionId": key, "prediction": text} for key, text in predictions.items()]
        arguments = ["--json"]
        for name, content in {"questions": records, "score": rows, **files}.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(content))
            arguments += [f"--{name.replace('_', '-')}", str(tmp_path / f"{name}.json")]
        assert main(arguments) == 0
        return json.loads(capsys.readouterr().out)

    return score


def accuracies(table):
    return {key: (row["questions"], row["accuracy"]) for key, row in table.items()}


def test_matching_is_exact_and_every_balanced_question_counts(score):
    questions = {key: ("woman", {}) for key in ("01", "02", "03", "04")}
    questions["05"] = ("woman", {"isBalanced": False})
    report = score(questions, {"01": "woman", "02": "man", "03": "", "4": "woman", "05": "woman"})
    assert (report["questions"], report["accuracy"], report["unanswered"]) == (4, 0.25, 2)
    assert report["interval"] == [0.0456, 0.6994]


def test_figures_without_their_data_are_absent(score):
    report = score(
        {"1": ("yes", {"entailed": ["1", "lost"], "groups": {"global": None}})}, {"1": "yes"}
    )
    assert report["binary"]["accuracy"] is None
    assert report["structural"] == report["steps"] == {}
    for name in report["based_on"]:
        assert (report[name], report["based_on"][name]) == (None, 0)


def test_breakdowns(score):
    def fields(structural, semantic, question, *program):
        steps = [{"operation": operation, "argument": argument} for operation, argument in program]
        return {
            "types": {"structural": structural, "semantic": semantic},
            "question": question,
            "semantic": steps,
        }

    select = ("select", "cat (1)")
    questions = {
        "1": ("cat", fields("query", "cat", "What animal is it?", select, ("query", "name"))),
        "2": ("red", fields("query", "attr", "What color is it?", select, ("query", "color"))),
        "3": ("yes", fields("verify", "obj", "Any cat?", select, ("exist", "?"))),
        "4": ("cat", fields("choose", "cat", "Cat or  dog?", select, ("choose name", "cat|dog"))),
    }
    report = score(questions, {"1": "cat", "2": "blue", "3": "yes", "4": "cat"})
    assert (report["open"]["accuracy"], report["binary"]["accuracy"]) == (0.5, 1)
    assert accuracies(report["structural"]) == {
        "choose": (1, 1),
        "query": (2, 0.5),
        "verify": (1, 1),
    }
    assert accuracies(report["semantic"]) == {"attr": (1, 0), "cat": (2, 1), "obj": (1, 1)}
    assert accuracies(report["steps"]) == {"1": (3, 1), "2": (1, 0)}
    assert accuracies(report["words"]) == {"2": (1, 1), "3": (1, 1), "4": (2, 0.5)}


def test_consistency(score):
    unbalanced = ("yes", {"isBalanced": False})
    questions = {
        "a": ("red", {"entailed": ["a", "right", "wrong"]}),  # 1 of 2, itself left out
        "b": ("red", {"entailed": ["right"]}),  # 1 of 1
        "missed": ("red", {"entailed": ["wrong"]}),
        "alone": ("red", {"entailed": ["alone"]}),
        "right": unbalanced,
        "wrong": unbalanced,
    }
    predictions = {"a": "red", "b": "red", "missed": "blue", "alone": "red", "right": "yes"}
    report = score(questions, predictions | {"wrong": "no"})
    assert (report["consistency"], report["based_on"]["consistency"]) == (0.75, 2)
    assert score(questions, predictions)["consistency"] is None


def test_validity_and_plausibility(score):
    questions = {key: ("red", {}) for key in "123"}
    questions["4"] = ("color", {"types": {"detailed": "twoCommon"}})
    questions["5"] = ("red", {"isBalanced": False})
    choices = {key: {"valid": ["red", "blue"], "plausible": ["red"]} for key in "123456"}
    predictions = {"1": "red", "2": "blue", "3": "dog", "4": "shape", "5": "red"}
    report = score(questions, predictions, choices=choices)
    assert (report["validity"], report["plausibility"]) == (3 / 4, 2 / 4)


def test_distribution(score):
    cases = [
        ("color", "red", "red"), ("color", "red", "red"), ("color", "blue", "red"),
        ("animal", "cat", "dog"),
        (None, "yes", "no"),
    ]  # fmt: skip
    report = score(
        {
            str(n): (answer, {"groups": {"global": group}})
            for n, (group, answer, _) in enumerate(cases)
        },
        {str(n): prediction for n, (_, _, prediction) in enumerate(cases)},
    )
    colour, animal = (3 - 2) ** 2 / 2 + (0 - 1) ** 2 / 1, (0 - 1) ** 2 / 1
    assert report["distribution"] == pytest.approx((3 * colour + 1 * animal) / 4 / 100)


def test_grounding(score):
    left_half = {"name": "cat", "x": 0, "y": 0, "w": 70, "h": 70}
    graphs = {"x": {"width": 140, "height": 70, "objects": {"07": left_half}}}

    def mentions(question, full_answer):
        return "cat", {
            "annotations": {"question": question, "fullAnswer": full_answer, "answer": {"0": "99"}}
        }

    questions = {
        "boxes": mentions({"1": "07"}, {"0:2": "07"}),  # twice over, so it can pass 1
        "grid": mentions({"1": "07"}, {}),
        "other graph": mentions({"1": "99"}, {}),
    }
    grid = [[0.0] * 7 for _ in range(7)]
    grid[0][6], grid[3][0], grid[6][0] = 0.2, 0.4, 0.4  # inside, half inside, outside
    boxes = [[0, 0, 0.25, 1, 0.5], [0.25, 0, 1, 1, 0.3]]  # inside, a third inside
    attentions = [
        {"questionId": key, "attention": cells}
        for key, cells in zip(questions, (boxes, grid, boxes), strict=True)
    ]
    report = score(
        questions, dict.fromkeys(questions, "cat"), true_graphs=graphs, attentions=attentions
    )
    assert report["grounding"] == pytest.approx((2 * (0.5 + 0.1) + (0.2 + 0.2)) / 2)
    assert report["based_on"]["grounding"] == 2


def test_calibration_error():
    error = CalibrationError()
    for confidence, is_right in [(1, True), (0.95, False), (0.5, True), (0.5, False), (0.1, True)]:
        error.add(confidence, is_right)
    assert error.figure == pytest.approx((0.95 + 0 + 0.9) / 5)
