"""Small files of each format version, which must always answer as they did when they were saved."""

from pathlib import Path

import pytest

from scene_graph.store import GraphStore
from vqa import Pipeline

STORED = Path(__file__).parents[1] / "stored"
QUESTIONS = ["What is the man holding?", "Is there a bench?", "Is the racket red?"]


@pytest.mark.parametrize(
    ("version", "held", "scores", "on_a_photo"),
    [
        (1, "man -to the left of-> woman", [0.438, 0.9898, 0.9982], 0.9873),
        (2, "man -holding-> racket", [0.8459, 0.9906, 0.9973], 0.586),
        (3, "man -holding-> racket", [0.8742, 0.9906, 0.9973], 0.586),
        (4, "man -holding-> racket", [0.8742, 0.9906, 0.9973], 0.8529),
    ],
)
def test_checkpoints(court, examples, version, held, scores, on_a_photo):
    pipeline = Pipeline.from_pretrained(
        STORED / f"model-format-{version}.safetensors", device="cpu"
    )
    answers = [ranked[0] for ranked in pipeline(court, QUESTIONS)]
    assert [answer["walk"] for answer in answers] == [held, "bench", "racket -attribute-> red"]
    assert [answer["score"] for answer in answers] == pytest.approx(scores, abs=0.005)
    assert pipeline(examples / "cat.jpg", QUESTIONS[1])[0]["score"] == pytest.approx(
        on_a_photo, abs=0.02
    )


@pytest.mark.parametrize("version", [1, 2])
def test_a_store_of_photos(pipeline, version):
    store = GraphStore(STORED / f"photos-format-{version}.h5")
    assert store["cat"].name(0) == "cat"
    assert bool(store.sighting("cat").jpeg) == (version > 1)
    assert pipeline(store.sighting("cat"), "What animal is this?")[0]["answer"] == "cat"
