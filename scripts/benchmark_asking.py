"""How long one debate, prediction or suggestion takes in a running process: median and worst 1%."""

import argparse
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from reasoning import kg, recommend
from reasoning.recommend.protocol import TEST

_CALLS = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, nargs="*", default=[])
    parser.add_argument("--recommenders", type=Path, nargs="*", default=[])
    args = parser.parse_args()
    for path in args.models:
        model = kg.load(path)
        dataset, entities, relations = (
            model.trained.dataset,
            model.entities.ids,
            model.relations.ids,
        )
        rows = [row for row in dataset.held["test"].tolist() if min(row) >= 0][:_CALLS]
        triples = [(entities[head], relations[way], entities[tail]) for head, way, tail in rows]
        _time(f"{path} predict", (partial(model.predict, h, r, "?") for h, r, _ in triples))
        if model.trained.model.config.model == "r2d2":
            _time(f"{path} debate", (partial(model.debate, *triple) for triple in triples))
    for path in args.recommenders:
        recommender = recommend.load(path)
        _, (shelf, *_), split, _ = recommender.fitted
        baskets = shelf.baskets[np.flatnonzero(split.basket == TEST)].tolil().rows
        halves = ([recommender.items.ids[item] for item in basket[::2]] for basket in baskets)
        _time(f"{path} suggest", (partial(recommender.suggest, half) for half in halves))


def _time(title: str, calls: Iterable[Callable[[], object]]) -> None:
    seconds = []
    for call in calls:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    usual, worst = 1000 * np.quantile(seconds[1:], [0.5, 0.99])
    print(
        f"{title}: {usual:.2f} ms, {worst:.2f} ms; the first {1000 * seconds[0]:.0f} ms", flush=True
    )


if __name__ == "__main__":
    main()
