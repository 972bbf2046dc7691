"""A recommender's data from FB15k-237: each film's cast is a basket, and the rest are facts."""

import argparse
import shutil
from collections import Counter
from pathlib import Path

from reasoning.kg.rows import read_rows

ACTED_IN = "/film/actor/film./film/performance/film"
_INVERSE_SHARE = 0.5  # of a relation's pairs being an actor and their film, in either order


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    files = (args.source / f"{split}.txt" for split in ("train", "valid", "test"))
    triples = [cells for file in files for _, cells in read_rows(file)]
    roles = {(film, actor) for actor, relation, film in triples if relation == ACTED_IN}
    sizes, counts = Counter(film for film, _ in roles), Counter(r for _, r, _ in triples)
    alike = Counter(r for h, r, t in triples if (h, t) in roles or (t, h) in roles)
    left_out = {
        relation for relation in alike if alike[relation] > _INVERSE_SHARE * counts[relation]
    }
    print("left out of the facts:", *sorted(left_out), sep="\n")

    args.output.mkdir(parents=True)
    tables = {
        "baskets.tsv": sorted(role for role in roles if sizes[role[0]] > 1),
        "kg.txt": [triple for triple in triples if triple[1] not in left_out],
    }
    for name, rows in tables.items():
        (args.output / name).write_text("".join("\t".join(row) + "\n" for row in rows), "utf-8")  # type: ignore[attr-defined]
    if (names := args.source / "entity_names.tsv").exists():
        shutil.copy(names, args.output)


if __name__ == "__main__":
    main()
