"""Each model's test MRR and training time under its defaults, as a Markdown table."""

import argparse
import time
from pathlib import Path

from reasoning import kg
from reasoning.embedding.models import MODELS
from reasoning.heap import keep_freed_memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--device")
    args = parser.parse_args()
    keep_freed_memory()  # as the commands do
    print("| Model |", *(f"{path.name} |" for path in args.data))
    print("|---" * (1 + len(args.data)) + "|")
    for name in args.models:
        cells = []
        for path in args.data:
            start = time.perf_counter()
            model = kg.train(path, model=name, device=args.device)
            seconds = time.perf_counter() - start
            cells.append(f"{model.evaluate()['mrr']:.3f} in {seconds:.0f} s |")
        print(f"| `{name}` |", *cells, flush=True)


if __name__ == "__main__":
    main()
