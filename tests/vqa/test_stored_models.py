"""A small checkpoint of each format version must always answer as it did when it was saved."""

from pathlib import Path

import pytest

from vqa import Pipeline

STORED = Path(__file__).parents[1] / "stored"


def test_format_1(court, examples):
    pipeline = Pipeline.from_pretrained(STORED / "model-format-1.safetensors", device="cpu")
    for image, question, walk, score in [
        (court, "What is the man holding?", "man -to the left of-> woman", 0.438),
        (court, "Is there a bench?", "bench", 0.9898),
        (court, "Is the racket red?", "racket -attribute-> red", 0.9982),
        (examples / "cat.jpg", "Is there a bench?", "bench", 0.9873),
    ]:
        best = pipeline(image, question)[0]
        assert (best["walk"], best["score"]) == (walk, pytest.approx(score, abs=0.005))
