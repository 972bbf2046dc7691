"""How often "What colour is the ...?" is denied, of things that are and are not in a photo."""

import argparse
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from scene_graph.folders import photos_by_id
from scene_graph.scene import relative_boxes
from scene_graph.store import stream_graphs
from vqa import Pipeline

PLAIN = 0.02  # of the photo, which a plain thing's box covers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boxes", type=Path, help="every instance of some classes, as GQA graphs")
    parser.add_argument("images", type=Path)
    parser.add_argument("--model", metavar="DIR")
    parser.add_argument("--fast", action="store_true")
    args = parser.parse_args()
    pipeline, photos = (
        Pipeline.from_pretrained(args.model, fast=args.fast),
        photos_by_id(args.images),
    )
    areas: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for key, graph in stream_graphs(args.boxes, photos):
        for node, (x0, y0, x1, y1) in enumerate(relative_boxes(graph).tolist()):
            areas[key][graph.name(node)] = max(areas[key][graph.name(node)], (x1 - x0) * (y1 - y0))
    classes, rng, denied = sorted(set().union(*areas.values())), random.Random(0), defaultdict(list)
    for key, largest in areas.items():
        asked = {name: "plain" if area >= PLAIN else "small" for name, area in largest.items()}
        asked |= dict.fromkeys(rng.sample([c for c in classes if c not in largest], 2), "absent")
        answers = pipeline(photos[key], [f"What colour is the {name}?" for name in asked], 1)
        for kind, [best] in zip(asked.values(), answers, strict=True):
            denied[kind].append(best["basis"] == "absence")
    for kind, marks in sorted(denied.items()):
        print(f"{kind:8}{len(marks):6} asked{fmean(marks):8.1%} denied")


if __name__ == "__main__":
    main()
