"""The real detector and the shipped weights, on real photos."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps

from scene_graph.perception.loading import PerceptionOptions
from scene_graph.scene import attributes_and_relations
from vqa import InputError, Pipeline
from vqa.agent.checkpoint import SHIPPED


def best(pipeline, image, question):
    return pipeline(image, question, top_k=1)[0]


@pytest.mark.parametrize(
    ("photo", "question", "answers"),
    [
        ("cat.jpg", "What animal is this?", {"cat"}),
        ("cat.jpg", "Is there a cat?", {"yes"}),
        ("cat.jpg", "Is there a bus?", {"no"}),
        ("coffee.jpg", "Is it indoors or outdoors?", {"indoors"}),
        ("coffee.jpg", "What drink is this?", {"coffee"}),
        ("coffee.jpg", "Where is the spoon?", {"on the plate", "on the saucer"}),
        ("astronaut.jpg", "What color is the suit?", {"orange"}),
        ("coffee.jpg", "What is the table made of?", {"wood"}),
        ("coffee.jpg", "Is the spoon to the left or to the right of the cup?", {"right"}),
    ],
)
def test_answers(pipeline, examples, photo, question, answers):
    assert best(pipeline, examples / photo, question)["answer"] in answers


def test_counts_do_not_take_in_every_box(pipeline, examples):
    for photo, things in (("coffee.jpg", "spoons"), ("cat.jpg", "cats")):
        count = best(pipeline, examples / photo, f"How many {things} are there?")
        assert (count["answer"], len(count["paths"])) == ("1", 1)
    assert best(pipeline, examples / "coffee.jpg", "How many giraffes are there?")["answer"] == "0"


def test_a_thing_boxed_twice_is_listed_once(pipeline, examples):
    matches = best(pipeline, examples / "coffee.jpg", "What is the cup on?")["matches"]
    assert [match["answer"] for match in matches].count("plate") <= 1 <= len(matches)


def test_paths_images_and_arrays_agree_alone_and_in_a_batch(pipeline, examples):
    path, question = examples / "coffee.jpg", "What is in the cup?"
    with Image.open(path) as image:
        batch = pipeline([str(path), image, np.asarray(image)], question)
    assert [ranked[0]["image"] for ranked in batch] == [str(path), 1, 2]
    for ranked in batch:
        assert [{k: v for k, v in answer.items() if k != "image"} for answer in ranked] == pipeline(
            path, question
        )


def test_two_lists_are_pairs_and_a_bad_photo_does_not_stop_the_rest(pipeline, examples):
    images = [examples / "cat.jpg", "missing.jpg", examples / "coffee.jpg"]
    cat, missing, coffee = (ranked[0] for ranked in pipeline(images, ["Is there a cat?"] * 3))
    assert (cat["answer"], missing["answer"], coffee["answer"]) == ("yes", None, "no")
    assert missing["error"].startswith("missing.jpg: No such file")
    with pytest.raises(InputError, match="3 images and 2 questions"):
        pipeline(images, ["Is there a cat?"] * 2)


def test_sides_and_boxes_are_those_of_the_upright_original(pipeline, examples, tmp_path):
    question = "Which side of the photo is the spoon on?"
    exif = Image.Exif()
    exif[0x0112] = 2  # shown mirrored
    with Image.open(examples / "coffee.jpg") as image:
        assert best(pipeline, image, question)["answer"] == "right"
        ImageOps.scale(image, 5).save(tmp_path / "mirrored.jpg", exif=exif)
    result = best(pipeline, tmp_path / "mirrored.jpg", question)
    x0, y0, x1, y1 = result["paths"][0]["steps"][0]["box"]
    assert result["answer"] == "left"
    assert x0 < 5 * (600 - 360) < x1 and y0 < 5 * 280 < y1  # the spoon's bowl


@pytest.mark.parametrize("size", [(1, 1), (300, 300), (4000, 10)])
def test_blank_photos_of_any_shape(pipeline, size):
    blank = Image.new("RGB", size, "white")
    assert best(pipeline, blank, "Is there a dog?")["answer"] == "no"
    held = best(pipeline, blank, "What is the man holding?")
    assert held["answer"] == "there is no man" or held["score"] < 0.25


def test_a_noun_outside_the_vocabulary_is_looked_for(pipeline, examples):
    assert "astronaut" not in pipeline.model.describer.labels.names
    photos = [examples / "astronaut.jpg", examples / "coffee.jpg"]
    assert [ranked[0]["answer"] for ranked in pipeline(photos, "Is there an astronaut?")] == [
        "yes",
        "no",
    ]


def test_one_questions_nouns_do_not_touch_anothers_answer(pipeline, examples):
    photo, question = examples / "astronaut.jpg", "Who is in the picture?"
    batched = pipeline(photo, ["Is there an astronaut?", question])[1]
    assert [answer["answer"] for answer in batched] == [
        a["answer"] for a in pipeline(photo, question)
    ]


def test_an_absent_thing_is_denied_and_a_guess_is_kept(pipeline, examples):
    colour, claim = (
        best(pipeline, examples / "coffee.jpg", question)
        for question in ("What colour is the bus?", "Is the elephant gray?")
    )
    assert (colour["answer"], colour["basis"], colour["paths"]) == (
        "there is no bus",
        "absence",
        [],
    )
    assert "color" in pipeline.model.agent.ontology.kinds(colour["label"])
    assert claim["answer"] == "no" and claim["walk"].startswith("there is no elephant")


def test_a_person_has_no_colour(pipeline, examples):
    ontology = pipeline.model.agent.ontology
    for question in (None, "Is the woman orange?"):
        graph = pipeline.scene_graph(examples / "astronaut.jpg", question)
        coloured = {
            graph.name(node)
            for node, attribute in attributes_and_relations(graph)[0]
            if "color" in ontology.kinds(attribute)
        }
        assert coloured and not any(map(ontology.is_person, coloured))


def test_low_confidence(pipeline, examples):
    assert best(pipeline, examples / "coffee.jpg", "Why is the cup here?")["score"] < 0.25


@pytest.mark.parametrize(
    ("photo", "things"),
    [("cat.jpg", ["cat"]), ("coffee.jpg", ["cup", "spoon"]), ("astronaut.jpg", ["woman", "flag"])],
)
def test_a_description_names_the_main_things_with_their_walks(pipeline, examples, photo, things):
    described = best(pipeline, examples / photo, "Describe this photo.")
    walked = {path["steps"][0]["label"] for path in described["paths"]}
    assert all(thing in described["answer"] for thing in things)
    assert all(any(thing in label for label in walked) for thing in things)


def test_removing_the_evidence_from_a_detected_graph_changes_the_answer(pipeline, examples):
    graph, question = pipeline.scene_graph(examples / "coffee.jpg"), "Is there a spoon?"
    assert best(pipeline, graph, question)["answer"] == "yes"
    spoons = (graph.node_label == graph.node_vocabulary.ids["spoon"]).any(axis=1)
    assert best(pipeline, graph.keep_nodes(~spoons), question)["answer"] == "no"


def test_a_checkpoint_alone_in_a_folder_answers(examples, tmp_path):
    shutil.copy(SHIPPED / "model.safetensors", tmp_path)
    assert (
        best(Pipeline.from_pretrained(tmp_path), examples / "cat.jpg", "Is there a cat?")["answer"]
        == "yes"
    )


def test_careful_looks_closer_at_the_few_boxes_asked_about(pipeline, examples):
    careful, photo = (
        Pipeline(pipeline.model, PerceptionOptions(is_careful=True)),
        examples / "coffee.jpg",
    )
    questions = ["What is the spoon made of?", "What color is the plate?"]
    alone = best(careful, photo, questions[0])
    assert (
        1
        <= careful.evidence.graphs.perceive(photo)
        .choices.chances.state.closeup.cache_info()
        .currsize
        <= 4
    )
    assert (
        alone["answer"] == "metal"
        and alone["score"] != best(pipeline, photo, questions[0])["score"]
    )
    assert careful(photo, questions[::-1])[1][0]["score"] == pytest.approx(alone["score"], abs=1e-3)
