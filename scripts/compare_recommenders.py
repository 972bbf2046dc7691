"""Each recommender's MRR over several seeds, warm and in a cold start, as a Markdown table."""

import argparse
import time
from pathlib import Path
from statistics import fmean, pstdev

from reasoning import recommend
from reasoning.recommend.recommender import METHODS

MODELS = [*METHODS, "nectr:gnn"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    print("| Model | MRR | Cold start | Training |\n|---|---|---|---|")
    for name in args.models:
        model, _, encoder = name.partition(":")
        cells, start = [], time.perf_counter()
        for cold_start in (False, True):
            figures = [
                recommend.train(
                    args.data,
                    model=model,
                    encoder=encoder or "mlp",
                    cold_start=cold_start,
                    seed=seed,
                ).evaluate(split=args.split)["mrr"]
                for seed in range(args.seeds)
            ]
            cells.append(f"{fmean(figures):.3f} ± {pstdev(figures):.3f} |")
        seconds = (time.perf_counter() - start) / (2 * args.seeds)
        print(f"| `{name}` |", *cells, f"{seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
