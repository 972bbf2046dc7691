"""ComplEx here and in PyKEEN, side by side on the CPU: an epoch, time to an MRR, and ranking."""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from reasoning.devices import choose_device
from reasoning.embedding.config import EmbeddingConfig
from reasoning.embedding.defaults import choose_config
from reasoning.embedding.facts import is_seen
from reasoning.embedding.fitting import fit_embedding, new_model
from reasoning.embedding.ranking import two_sided_mrr
from reasoning.heap import keep_freed_memory
from reasoning.kg.columns import Layout
from reasoning.kg.dataset import Dataset, read_dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=3, help="that each trains for")
    args = parser.parse_args()
    keep_freed_memory()  # as the commands do; it serves both
    cpu = choose_device("cpu")
    dataset = read_dataset(args.data, Layout())
    # PyKEEN has no relation prediction, so neither side has that or dropout.
    settings = {"dimension": 256, "epochs": args.epochs, "relation_weight": 0, "dropout": 0}
    config = choose_config(dataset.trained, settings)
    test = dataset.held["test"][is_seen(dataset.held["test"])]  # PyKEEN ranks no others

    their_training, their_ranking, their_mrr = _pykeen(dataset, test, config)
    runs = []  # seconds to train and to rank, and the MRR, after each number of epochs
    for epochs in range(1, args.epochs + 1):
        model = new_model(replace(config, epochs=epochs), dataset.graph, cpu)
        training, _ = _timed(fit_embedding, model, dataset.trained)
        runs.append((training, *_timed(two_sided_mrr, model, test, dataset.known)))
    training, ranking, mrr = runs[-1]
    catching_up = next((run[0] for run in runs if run[2] >= their_mrr), float("inf"))
    print(f"{'':20}{'ours':>9}{'PyKEEN':>9}{'ratio':>8}")
    print(f"{'test MRR':20}{mrr:9.3f}{their_mrr:9.3f}")
    for title, ours, theirs in (
        ("to PyKEEN's MRR, s", catching_up, their_training),
        ("an epoch, s", training / args.epochs, their_training / args.epochs),
        ("ranking, s", ranking, their_ranking),
    ):
        print(f"{title:20}{ours:9.2f}{theirs:9.2f}{theirs / ours:7.1f}x")


def _pykeen(
    dataset: Dataset, test: np.ndarray, config: EmbeddingConfig
) -> tuple[float, float, float]:
    """Seconds to train and to rank, and the MRR."""
    from pykeen import evaluation, models, training, triples

    train, valid = dataset.train, dataset.held["valid"][is_seen(dataset.held["valid"])]
    factory = triples.CoreTriplesFactory.create(
        torch.from_numpy(train), *dataset.sizes, create_inverse_triples=True
    )

    def start(weights: torch.Tensor) -> torch.Tensor:
        return torch.nn.init.normal_(weights, std=config.initial_scale)

    model = models.ComplEx(
        triples_factory=factory,
        embedding_dim=config.dimension // 2,
        loss="crossentropy",
        entity_initializer=start,
        relation_initializer=start,
        regularizer=None,
        random_seed=0,
    )
    optimiser = torch.optim.Adagrad(model.parameters(), config.learning_rate)
    loop = training.LCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=optimiser,
        automatic_memory_optimization=False,
    )
    seconds, _ = _timed(loop.train, factory, config.epochs, config.batch_size, use_tqdm=False)
    ranking, results = _timed(
        evaluation.RankBasedEvaluator().evaluate,
        model,
        torch.from_numpy(test),
        batch_size=256,
        additional_filter_triples=[torch.from_numpy(train), torch.from_numpy(valid)],
        use_tqdm=False,
    )
    return seconds, ranking, results.get_metric("mrr")


def _timed(function: Callable[..., Any], *args: Any, **settings: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*args, **settings)
    return time.perf_counter() - start, result


if __name__ == "__main__":
    main()
