"""Detection, attribute and relation quality, on the photos of a GQA graph file."""

import argparse
from pathlib import Path

from scene_graph.folders import photos_by_id
from scene_graph.quality import graph_quality
from scene_graph.store import stream_graphs
from vqa import Pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--model", metavar="DIR")
    args = parser.parse_args()
    pipeline, photos = Pipeline.from_pretrained(args.model), photos_by_id(args.images)
    truths = dict(stream_graphs(args.graphs, photos))
    print(f"{len(truths)} photos, {len(truths.keys() & pipeline.model.trained_images)} trained on")
    pairs = ((pipeline.scene_graph(photos[key]), true) for key, true in truths.items())
    for name, figure in graph_quality(pairs).items():
        print(f"{name:28}{figure:7.1%}")


if __name__ == "__main__":
    main()
