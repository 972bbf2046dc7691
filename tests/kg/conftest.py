import functools
import random

import pytest

from reasoning import kg


@pytest.fixture(scope="session")
def towns():
    """People live in towns, and so are citizens of the town's country and speak its language."""
    rng = random.Random(0)
    triples = [(f"town {t}", "lies in", f"country {t % 6}") for t in range(12)]
    for person in range(180):
        town = rng.randrange(12)
        triples += [
            (f"person {person}", "lives in", f"town {town}"),
            (f"person {person}", "citizen of", f"country {town % 6}"),
            (f"person {person}", "speaks", f"language {town % 6}"),
            (f"person {person}", "works at", f"firm {town}"),
        ]
    return triples


@pytest.fixture(scope="session")
def towns_file(towns, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "towns.tsv"
    path.write_text("".join("\t".join(triple) + "\n" for triple in towns))
    return path


@pytest.fixture(scope="session")
def model_folder(towns_file, tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("model"), towns_file.with_name("names.tsv")
    names.write_text(
        "town 0\tSão Paulo\ntown 1\tSpringfield\ntown 2\tSpringfield\nfirm 3\t=cmd()\n", "utf-8"
    )
    kg.train(towns_file, folder, names=names, dimension=32, device="cpu")
    return folder


@pytest.fixture(scope="session")
def model(model_folder):
    return kg.load(model_folder, "cpu")


@pytest.fixture(scope="session")
def explainer(towns_file, tmp_path_factory):
    """From a model's name to its folder. Each is trained once."""
    brief = {
        "minerva": {"epochs": 6},
        "deeppath": {"epochs": 3},
        "kblrn": {"dimension": 32},
        "mix": {"dimension": 32},
    }

    @functools.cache
    def trained(name):
        folder = tmp_path_factory.mktemp(name)
        kg.train(towns_file, folder, model=name, device="cpu", **brief.get(name, {}))
        return folder

    return trained
