"""Public benchmarks, in the folder that KG_DATA names. Without it, these are skipped."""

import os
from pathlib import Path

import pytest

from reasoning import kg

DATA = Path(os.environ.get("KG_DATA", "absent"))


@pytest.mark.parametrize(("name", "least"), [("UMLS", 0.93), ("Kinship", 0.85)])
def test_the_default_model_reaches_published_figures(name, least):
    if not (DATA / name).is_dir():
        pytest.skip(f"no {name} data")
    assert kg.train(DATA / name).evaluate()["mrr"] > least
