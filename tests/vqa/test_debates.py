import json

import pytest

from vqa.commands.answer import main
from vqa.explain.debate import NOTHING_AGAINST, NOTHING_FOR


@pytest.mark.parametrize(
    ("question", "pro", "con"),
    [
        ("Is the racket red?", "racket -color-> red", NOTHING_AGAINST),
        ("Is the racket blue?", "only as far as racket", "the only racket is red"),
        ("Is there a green ball?", "only as far as ball", "every ball is yellow"),
        ("Is there a ball that is not yellow?", "only as far as ball", "every ball is yellow"),
        ("Is the bench made of metal?", "only as far as bench", "the only bench is made of wood"),
        ("Is the hat on the left?", "only as far as hat", "the only hat is on the right"),
        (
            "Is the man wearing a red shirt?",
            "only as far as man -wearing-> shirt",
            "the only shirt is blue",
        ),
        (
            "Is the woman holding the racket?",
            "only as far as woman",
            "the man is holding the racket",
        ),
        (
            "Is the woman to the left of the man?",
            "only as far as woman",
            "the woman is to the right of the man",
        ),
        ("Is there a dog?", NOTHING_FOR, "nothing in the scene is what the question names"),
        ("Is there a dog or a ball?", "ball", NOTHING_AGAINST),
        (
            "Are the racket and the hat the same color?",
            NOTHING_FOR,
            "racket -color-> red; hat -color-> white",
        ),
    ],
)
def test_both_sides_on_a_graph(pipeline, court, question, pro, con):
    debate = pipeline(court, question, debate=True)[0]["debate"]
    assert (debate["for"]["text"], debate["against"]["text"]) == (pro, con)


def test_evidence_has_its_boxes(pipeline, court):
    against = pipeline(court, "Is there a green ball?", debate=True)[0]["debate"]["against"]
    assert [path["steps"][0]["box"] for path in against["paths"]] == [
        [300, 420, 324, 444],
        [350, 430, 374, 454],
    ]


def test_on_a_photo(examples, capsys):
    assert (
        main(
            [
                str(examples / "coffee.jpg"),
                "Is the cup blue?",
                "What is on the plate?",
                "--debate",
                "--json",
            ]
        )
        == 0
    )
    asked, other = json.loads(capsys.readouterr().out)
    assert asked["debate"]["against"]["text"].startswith("the cup is white (")
    assert other["debate"] is None


def test_an_open_question_is_only_answered(examples, capsys):
    assert main([str(examples / "court.json"), "What is the man holding?", "--debate"]) == 0
    out, err = capsys.readouterr()
    assert out == "racket\n" and "is not debated" in err
