"""The shipped weights on a graph that they never saw."""

import json
from dataclasses import replace

import numpy as np
import pytest

from reasoning.graph import Vocabulary
from scene_graph.gqa import parse_graph
from vqa import InputError, Pipeline
from vqa.agent.checkpoint import SHIPPED

CASES = [
    ("What is the man holding?", "racket", "man -holding-> racket"),
    ("Who is wearing a hat?", "woman", "hat <-wearing- woman"),
    ("What color is the hat?", "white", "hat -color-> white"),
    ("What is the bench made of?", "wood", "bench -material-> wood"),
    (
        "What color is the hat that the woman is wearing?",
        "white",
        "woman -wearing-> hat -color-> white",
    ),
    ("Is the shirt green or blue?", "blue", "shirt -color-> blue"),
    ("Which side of the photo is the bench on?", "right", "bench -side-> right"),
    ("Is the man to the left or to the right of the woman?", "left", "man -to the left of-> woman"),
    (
        "What do the racket and the bench have in common?",
        "color",
        "racket -color-> red <-color- bench",
    ),
    ("Is the man holding a racket?", "yes", "man -holding-> racket"),
    ("Is there a red bench?", "yes", "bench [red]"),
    ("Are there both a hat and a bench?", "yes", "hat; bench"),
    ("Is the bench red and wooden?", "yes", "bench -color-> red; bench -material-> wood"),
    (
        "Are the racket and the bench the same color?",
        "yes",
        "racket -color-> red; bench -color-> red",
    ),
    ("Are the hat and the shirt the same color?", "no", "hat -color-> white; shirt -color-> blue"),
    ("How many balls are there?", "2", "2 found: ball; ball"),
]


def best(pipeline, graph, question):
    return pipeline(graph, question, top_k=1)[0]


def without(graph, *triples):
    assert set(triples) <= set(graph.triples())
    return graph.keep_edges(np.array([triple not in triples for triple in graph.triples()]))


@pytest.mark.parametrize(("question", "answer", "walk"), CASES)
def test_answer_and_walk(pipeline, court, question, answer, walk):
    result = best(pipeline, court, question)
    assert (result["answer"], result["walk"]) == (answer, walk)
    assert result["score"] > 0.5


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is there a dog?", "no"),
        ("Is there a green bench?", "no"),
        ("Is the woman holding a racket?", "no"),
        ("Is the bench red and metallic?", "no"),
        ("Is there a dog or a hat?", "yes"),
        ("Is there a hat that is not white?", "no"),
    ],
)
def test_a_verdict_is_the_walks_scores_against_their_thresholds(pipeline, court, question, answer):
    result = best(pipeline, court, question)
    passes = [path["score"] > path["threshold"] for path in result["paths"]]
    assert result["answer"] == answer
    assert (any if " or " in question else all)(passes) == (answer == "yes")


@pytest.mark.parametrize(("question", "answer", "_"), CASES)
def test_removing_where_the_shown_walks_end_changes_the_answer(
    pipeline, court, question, answer, _
):
    paths = best(pipeline, court, question)["paths"]
    keep = np.ones(court.num_nodes, dtype=bool)
    keep[[step["node"] for step in paths[-1]["steps"] if step["node"] is not None][-1]] = False
    after = best(pipeline, court.keep_nodes(keep), question)
    assert after["answer"] != answer or after["score"] < 0.25


@pytest.mark.parametrize(
    ("question", "evidence"),
    [
        ("Is the man holding a racket?", ("man", "holding", "racket")),
        ("Is the hat white?", ("hat", "has attribute", "white")),
        ("Is there a red bench?", ("bench", "has attribute", "red")),
    ],
)
def test_removing_one_edge_of_the_walk_turns_yes_to_no(pipeline, court, question, evidence):
    assert best(pipeline, court, question)["answer"] == "yes"
    assert best(pipeline, without(court, evidence), question)["answer"] == "no"


def test_the_answer_is_the_label_at_the_end_even_if_never_seen(pipeline, court):
    labels = Vocabulary(
        "theremin" if label == "racket" else label for label in court.node_vocabulary
    )
    renamed = replace(court, node_vocabulary=labels)
    assert best(pipeline, renamed, "What is the man holding?")["answer"] == "theremin"
    assert best(pipeline, renamed, "What color is the theremin?")["answer"] == "red"


@pytest.mark.parametrize(
    "question",
    [
        "Why is the man smiling?",
        "What is written on the shirt?",
    ],
)
def test_what_the_graph_cannot_answer_has_low_confidence(pipeline, court, question):
    assert best(pipeline, court, question)["score"] < 0.25


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What color is the dog?", "there is no dog"),
        ("What are the cats eating?", "there are no cats"),
        ("What is next to the red bus?", "there is no bus"),
    ],
)
def test_a_thing_that_is_not_there_is_denied(pipeline, court, question, answer):
    [denial] = pipeline(court, question)
    assert (denial["answer"], denial["basis"], denial["paths"]) == (answer, "absence", [])
    assert denial["label"] != answer


def test_a_description_says_what_the_graph_holds(pipeline, court):
    text = best(pipeline, court, "Describe this photo.")["answer"]
    assert "a red bench" in text and "The man is holding the racket." in text


def test_typing_does_not_matter(pipeline, court):
    typed = [
        "what's the man's shirt's color",
        "  WHAT’S the  man’s shirt’s color ?\n",
        "“What's the man's shirt's color?”",
    ]
    first, *others = (pipeline(court, question) for question in typed)
    assert others == [first, first]


def test_a_batch_answers_as_single_questions_do(pipeline, court):
    questions = [question for question, _, _ in CASES] * 2
    for question, [batched] in zip(questions, pipeline(court, questions, top_k=1), strict=True):
        alone = best(pipeline, court, question)
        assert (batched["answer"], batched["walk"]) == (alone["answer"], alone["walk"])
        assert batched["score"] == pytest.approx(alone["score"], abs=1e-3)


def test_a_large_count(pipeline):
    chairs = {str(n): {"name": "chair", "x": n, "y": 40, "w": 10, "h": 20} for n in range(37)}
    hall = parse_graph({"width": 100, "height": 100, "objects": chairs})
    result = best(pipeline, hall, "How many chairs are there?")
    assert (result["answer"], len(result["paths"])) == ("37", 37)


def test_an_empty_graph(pipeline):
    empty = parse_graph({"width": 1, "height": 1, "objects": {}})
    questions = ["Is there a dog?", "What is on the table?", "How many dogs are there?"]
    assert [ranked[0]["answer"] for ranked in pipeline(empty, questions)] == [
        "no",
        "there is no table",
        "0",
    ]


@pytest.mark.parametrize(
    ("question", "cause"),
    [(" ?", "empty"), ("a " * 61, "61 words"), ("a" * 501, "501 characters"), (None, "text")],
)
def test_bad_questions_are_refused(pipeline, court, question, cause):
    with pytest.raises(InputError, match=cause):
        pipeline(court, question)


def test_the_shipped_weights_are_small_use_the_gat_and_finished_on_reward(pipeline):
    assert (SHIPPED / "model.safetensors").stat().st_size < 25e6
    assert pipeline.model.agent.walker.policy.gat is not None
    assert pipeline.model.training["warm_start"] < 1


@pytest.mark.parametrize(
    ("question", "answer", "walk"),
    [
        ("What is the largest object?", "man", "man [largest]"),
        ("Who is furthest to the right?", "woman", "woman [rightmost]"),
        ("Which is smaller, the man or the bench?", "bench", "bench [smallest]"),
        ("Who is between the racket and the bench?", "woman", "woman [between racket and bench]"),
        ("Where is the woman?", "near the bench", "woman -near-> bench"),
        ("where's the racket", "held by the man", "racket <-holding- man"),
        ("what is he doing", "standing", "man -activity-> standing"),
    ],
)
def test_layout_and_loose_wording(pipeline, court, question, answer, walk):
    result = best(pipeline, court, question)
    assert (result["answer"], result["walk"]) == (answer, walk)
    assert answer.endswith(result["label"]) and " the " not in result["label"]


def test_the_leftmost_of_two_and_what_is_not_between(pipeline, court):
    [path] = best(pipeline, court, "What color is the leftmost ball?")["paths"]
    assert path["steps"][0]["box"] == [300, 420, 324, 444]
    assert best(pipeline, court, "Is the man between the racket and the bench?")["answer"] == "no"


def test_everything_that_answers_is_listed_with_its_box(pipeline):
    def thing(x, name, **relations):
        links = [{"name": text, "object": key} for text, keys in relations.items() for key in keys]
        return {"name": name, "x": x, "y": 0, "w": 10, "h": 10, "relations": links}

    objects = [thing(0, "woman", wearing="123", holding="4"), thing(10, "dress"), thing(20, "shoe")]
    objects += [
        thing(30, "shoe"),
        thing(40, "bag"),
        thing(50, "man", wearing="6"),
        thing(60, "hat"),
    ]
    scene = parse_graph({"width": 99, "height": 99, "objects": dict(enumerate(objects))})
    matches = best(pipeline, scene, "What is she wearing?")["matches"]
    assert sorted((m["box"][0], m["answer"]) for m in matches) == [
        (10, "dress"),
        (20, "shoe"),
        (30, "shoe"),
    ]
    assert [m["answer"] for m in best(pipeline, scene, "What is she holding?")["matches"]] == [
        "bag"
    ]
    assert best(pipeline, scene, "Is there a bag?")["matches"] == []


def test_the_setting_is_inferred_from_objects(pipeline):
    names = "stove", "refrigerator", "microwave", "sink"
    objects = {n: {"name": n, "x": 0, "y": 0, "w": 9, "h": 9} for n in names}
    scene = parse_graph({"width": 9, "height": 9, "objects": objects})
    answers = pipeline(scene, ["Which room is this?", "Is it indoors or outdoors?"])
    assert [ranked[0]["answer"] for ranked in answers] == ["kitchen", "indoors"]


def test_the_whole_scene_is_no_object(pipeline, examples):
    record = json.loads((examples / "court.json").read_bytes())["court"] | {"location": "outdoors"}
    questions = [
        "What is the largest object?",
        "How many objects are there?",
        "Is it indoors or outdoors?",
    ]
    assert [r[0]["answer"] for r in pipeline(parse_graph(record), questions)] == [
        "man",
        "8",
        "outdoors",
    ]
    empty = parse_graph(record | {"objects": {}})
    assert [r[0]["answer"] for r in pipeline(empty, ["What is this?", questions[2]])] == [
        "unknown",
        "outdoors",
    ]


def test_another_text_encoder_is_refused():
    with pytest.raises(InputError, match="not the model that the weights were fitted to"):
        Pipeline.from_pretrained(encoder="sentence-transformers/all-MiniLM-L12-v2")
