"""Time and peak memory of `kg-reason` on a generated graph, whose popularity is skewed."""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure

TRIPLES_AN_ENTITY, RELATIONS, CLUSTERS = 10, 100, 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=1_000_000)
    entities = parser.parse_args().entities
    with TemporaryDirectory() as folder:
        data, model = Path(folder, "triples.tsv"), Path(folder, "model")
        _generate(data, entities)
        for job in (
            ("train", data, "-o", model, "--epochs", 1),
            ("predict", model, "e1", "r1", "?"),
        ):
            seconds, gigabytes, _ = measure("-m", "vqa.commands.kg", *job, "--device", "cpu")
            print(f"{job[0]:8}{seconds:7.1f} s{gigabytes:6.2f} GB", flush=True)


def _generate(path: Path, entities: int) -> None:
    """A relation stays in a cluster of entities or leads to the next, mostly to its first few."""
    rng, size = random.Random(0), entities // CLUSTERS
    with path.open("w") as file:
        for number in range(TRIPLES_AN_ENTITY * entities):
            head, relation = number % entities, rng.randrange(RELATIONS)
            tail = (head + relation % 2) % CLUSTERS + CLUSTERS * int(size * rng.random() ** 3)
            file.write(f"e{head}\tr{relation}\te{tail}\n")


if __name__ == "__main__":
    main()
