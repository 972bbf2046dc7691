"""The vision-language models, and how their evidence is shown."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import BlipForQuestionAnswering, BlipProcessor

from scene_graph.opinion import make_opinion
from scene_graph.perception.loading import DEFAULT_VLM
from scene_graph.photo import load_photo, read_photo, small_copy
from scene_graph.pretrained import REVISIONS
from vqa import InputError, Pipeline


class Insisting:
    """A VLM that is sure of one answer, and that everything is there."""

    def __init__(self, answer):
        self.answer = answer

    def ask(self, jpeg, questions):
        answers = [
            "yes" if q.startswith(("is there", "are there")) else self.answer for q in questions
        ]
        return [make_opinion([(text, 0.99)], [(text.split()[0], 0.99)]) for text in answers]


@pytest.fixture
def insisting(pipeline):
    def insisting(answer):
        copy = Pipeline(pipeline.model)
        copy.evidence = pipeline.evidence._replace(vlm=Insisting(answer))
        return copy

    return insisting


def test_spellings_of_one_answer_are_summed():
    opinion = make_opinion([("Two.", 0.3), ("3", 0.4), ("2", 0.2)], [("Yes", 0.6), ("no", 0.2)])
    assert opinion.answers == pytest.approx({"2": 0.5, "3": 0.4})
    assert (opinion.best, opinion.yes) == ("2", pytest.approx(0.75))


@given(st.text("abc ", max_size=6), st.floats(0.01, 1), st.floats(0, 1))
def test_no_label_is_likelier_than_its_first_token(label, first, share):
    opinion = make_opinion([("ab c", first * share)], [("ab", first)])
    assert 0 <= opinion.chance(label) <= first * label.startswith("ab")


def test_blip_answers_as_the_library_does(pipeline, examples):
    jpeg = small_copy(load_photo(examples / "coffee.jpg"))
    questions = ["what drink is this?", "where is the spoon?", "is the table made of wood?"]
    model, processor = (
        loader.from_pretrained(DEFAULT_VLM, revision=REVISIONS[DEFAULT_VLM])
        for loader in (BlipForQuestionAnswering, BlipProcessor)
    )
    for question, opinion in zip(
        questions, pipeline.evidence.vlm.ask(jpeg, questions), strict=True
    ):
        inputs = processor(read_photo(jpeg).image, question, return_tensors="pt")
        with torch.no_grad():
            [ids] = model.generate(**inputs, max_new_tokens=10)
        assert processor.decode(ids, skip_special_tokens=True) in opinion.answers
        [alone] = pipeline.evidence.vlm.ask(jpeg, [question])
        assert alone.answers[opinion.best] == pytest.approx(opinion.answers[opinion.best], abs=0.02)


def test_a_chat_model_serves_as_the_vlm(examples):
    pipeline = Pipeline.from_pretrained(vlm="HuggingFaceTB/SmolVLM2-500M-Video-Instruct")
    jpeg = small_copy(load_photo(examples / "coffee.jpg"))
    assert pipeline.evidence.vlm.ask(jpeg, ["is there a giraffe?"])[0].best == "no"
    assert pipeline(examples / "cat.jpg", "What animal is this?")[0]["answer"] == "cat"


def test_a_model_that_is_no_vlm_is_refused(examples):
    pipeline = Pipeline.from_pretrained(vlm="sentence-transformers/all-MiniLM-L6-v2")
    with pytest.raises(InputError, match=r"--vlm .* does not fit here"):
        pipeline(examples / "cat.jpg", "What animal is this?")


def test_fast_has_no_vlm(examples):
    pipeline = Pipeline.from_pretrained(fast=True)
    best = pipeline(examples / "cat.jpg", "What animal is this?")[0]
    assert (best["answer"], best["basis"], pipeline.evidence.vlm) == ("cat", "walk", None)


def test_an_answer_that_no_walk_reached_shows_none(insisting, examples):
    best = insisting("to wake up")(examples / "coffee.jpg", "Why do people drink this?")[0]
    assert (best["answer"], best["basis"], best["paths"]) == ("to wake up", "picture", [])
    assert best["walk"].startswith("from the whole picture")


def test_the_side_that_lost_is_named(insisting, examples):
    best = insisting("granite")(examples / "coffee.jpg", "What is the table made of?")[0]
    assert best["disagreement"] == {"graph": "wood", "vlm": "granite"}
    assert best["walk"].endswith(("(the VLM says granite)", "(the graph alone says wood)"))
    assert f"says {best['answer']}" not in best["walk"]


def test_other_words_for_the_graphs_answer_are_no_disagreement(insisting, examples):
    best = insisting("tabby cat")(examples / "cat.jpg", "What animal is this?")[0]
    assert (best["basis"], best["disagreement"]) == ("walk", None)
    assert best["paths"][0]["steps"][-1]["box"]
