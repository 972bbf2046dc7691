"""What a question takes for granted, and what it calls for beyond the graph."""

import pytest

from vqa.text.intents import asks_about_text, asks_for_description
from vqa.text.whereabouts import landmark
from vqa.text.words import split_words


@pytest.mark.parametrize(
    ("question", "denials"),
    [
        ("What colour is the bus?", ["there is no bus"]),
        ("What are the small dogs doing?", ["there are no dogs"]),
        ("Where is the theremin?", ["there is no theremin"]),
        ("Is the cup on the table?", ["there is no cup", "there is no table"]),
        ("Is there a bus?", []),
        ("How many of the buses are red?", []),
        ("What is the weather like in the picture?", []),
        ("Which is larger, the dog or a cat?", []),
    ],
)
def test_premises(pipeline, question, denials):
    nouns = pipeline.model.agent.premise_finder.nouns(split_words(question))
    assert [noun.denial for noun in nouns] == denials


@pytest.mark.parametrize(
    ("question", "is_read", "is_described"),
    [
        ("What does the sign say?", True, False),
        ("What brand is the laptop?", True, False),
        ("What colour is the logo?", False, False),
        ("What is the name of this animal?", False, False),
        ("Describe this photo.", False, True),
        ("Can you describe the picture for me?", False, True),
        ("Describe the man's shirt", False, False),
    ],
)
def test_intents(question, is_read, is_described):
    words = split_words(question)
    assert (asks_about_text(words), asks_for_description(words)) == (is_read, is_described)


def test_landmarks():
    answers = ["on top of the fridge", "in front of bus", "onion", "behind"]
    assert [*map(landmark, answers)] == ["fridge", "bus", "onion", "behind"]


@pytest.mark.parametrize(
    ("answer", "label", "is_covered"),
    [
        ("tv", "television", True),
        ("on plates", "plate", True),
        ("no", "no", True),
        ("hot dog", "dog", False),
        ("not red", "red", False),
        ("cat", "dog", False),
    ],
)
def test_an_answer_covers_its_labels(pipeline, answer, label, is_covered):
    assert pipeline.model.agent.matcher.covers(answer, label) == is_covered
