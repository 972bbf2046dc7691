import json
import random
import subprocess
from pathlib import Path

import pytest

from scene_graph.gqa import parse_graph
from vqa import Pipeline

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline.from_pretrained(device="cpu")


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture
def court():
    """A man holds a red racket; a woman in a white hat stands to his right, by a red bench."""
    return parse_graph(json.loads((EXAMPLES / "court.json").read_bytes())["court"])


@pytest.fixture(scope="session")
def toy_records():
    """Forty random scenes in GQA's format: someone holds one thing, and another lies on a table."""
    rng = random.Random(0)

    def thing(name, attributes=(), **relations):
        return {
            "name": name,
            "attributes": list(attributes),
            "relations": [{"name": relation, "object": to} for relation, to in relations.items()],
            **{"x": rng.randrange(70), "y": rng.randrange(70), "w": 30, "h": 30},
        }

    def scene():
        held, lying = rng.sample(["cup", "apple", "phone", "kite", "banana", "laptop"], 2)
        colours = rng.choices(["red", "green", "blue"], k=2)
        objects = {
            "1": thing(rng.choice(["man", "woman"]), holding="2"),
            "2": thing(held, colours[:1]),
            "3": thing(lying, colours[1:], on="4"),
            "4": thing("table", [rng.choice(["wood", "metal"])]),
        }
        return {"width": 100, "height": 100, "objects": objects}

    return {f"{number:04}": scene() for number in range(40)}


@pytest.fixture(scope="session")
def torchrun(two_processes):
    def torchrun(command, *args):
        arguments = ["-m", f"vqa.commands.{command}", "--device", "cpu", *map(str, args)]
        result = subprocess.run(
            [*two_processes, *arguments], capture_output=True, text=True, timeout=600
        )
        assert result.returncode == 0, result.stderr
        return result

    return torchrun
