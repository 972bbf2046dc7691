"""What rules and text patterns add to an embedding that has only a share of the training triples.

The "written" rules are the most trusted of the whole training set, standing in for an expert's.
The patterns are generated from a third of all true triples, held-out ones too, as a text would
mention facts that the graph lacks. Each relation has three phrases, one shared with another
relation, and a fifth of the mentions get a random phrase.
"""

import argparse
import random
from itertools import chain
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from reasoning import kg
from reasoning.embedding.facts import FactIndex
from reasoning.embedding.ranking import two_sided_mrr
from reasoning.kg.rows import read_rows

_MENTIONED, _NOISE, _SURE = 1 / 3, 0.2, 0.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--share", type=float, default=0.2)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", default="test")
    parser.add_argument("--rule-weight", type=float, default=0.05)
    args = parser.parse_args()
    splits = {
        name: [cells for _, cells in read_rows(args.data / f"{name}.txt")]
        for name in ("train", "valid", "test")
    }
    mined = kg.mine_rules(args.data, top_k=1000, hops=2, constants=False)
    rules = [rule["rule"] for rule in mined if rule["confidence"] >= _SURE]
    figures: dict[str, list[float]] = {}
    for seed in range(args.seeds):
        rng = random.Random(seed)
        few = rng.sample(splits["train"], int(args.share * len(splits["train"])))
        lacking = {row[1] for row in splits["train"]} - {row[1] for row in few}
        with TemporaryDirectory() as name:
            folder = Path(name)
            tables = splits | {"train": few, "patterns": _patterns(splits, rng)}
            tables["rules"] = [
                [rule] for rule in rules if not any(f"{r}(" in rule for r in lacking)
            ]
            for stem, rows in tables.items():
                (folder / f"{stem}.txt").write_text(
                    "".join("\t".join(row) + "\n" for row in rows), "utf-8"
                )
            trials: dict[str, dict[str, Any]] = {
                "alone": {},
                "mined rules": {"rule_weight": args.rule_weight},
                "written rules": {"rule_weight": args.rule_weight, "rules": folder / "rules.txt"},
                "patterns": {"patterns": folder / "patterns.txt"},
            }
            for title, options in trials.items():
                model, dataset, *_ = kg.train(folder, seed=seed, **options).trained
                known = FactIndex(dataset.encode(chain(*splits.values())), *dataset.sizes)
                figure = two_sided_mrr(model, dataset.held[args.split], known)
                figures.setdefault(title, []).append(figure)
    print(
        f"{len(rules)} written rules;",
        *(f"{title} {fmean(x):.3f};" for title, x in figures.items()),
    )


def _patterns(splits: dict[str, list[list[str]]], rng: random.Random) -> list[list[str]]:
    triples = [row for rows in splits.values() for row in rows]
    relations = {name: n for n, name in enumerate(sorted({row[1] for row in triples}))}
    mentions = []
    for head, relation, tail in rng.sample(triples, int(_MENTIONED * len(triples))):
        n = rng.randrange(len(relations)) if rng.random() < _NOISE else relations[relation]
        mentions.append(
            [head, rng.choice([f"phrase {n}a", f"phrase {n}b", f"vague {n // 2}"]), tail]
        )
    return mentions


if __name__ == "__main__":
    main()
