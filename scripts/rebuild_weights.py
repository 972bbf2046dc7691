"""Train the shipped weights again, and put them in the package.

An interrupted rebuild goes on from where it stopped when run again.
"""

import argparse
import json
from pathlib import Path

from reasoning.files import write_atomically
from reasoning.training.checkpoint import MODEL_FILE
from scene_graph.folders import photos_by_id
from vqa.commands import train

REPOSITORY = Path(__file__).resolve().parents[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the folders gqa, coco and photos")
    parser.add_argument("--run", type=Path, default=REPOSITORY / "runs" / "shipped", metavar="DIR")
    args = parser.parse_args()
    gqa, joined = args.data / "gqa", args.run.with_name(f"{args.run.name}-data")
    if not (joined / "boxes.json").exists():
        _join(gqa, args.data / "coco", joined)
    options = {
        "--graphs": gqa / "train_sceneGraphs.json",
        "--ontology": gqa / "ontology",
        "--questions": joined / "questions.json",
        "--boxes": joined / "boxes.json",
        "--images": joined / "images",
        "--unlabelled": args.data / "photos",
        "--config": "shipped",
        "--output": args.run,
    }
    status = train.main([*(f"{name}={value}" for name, value in options.items()), "--resume"])
    if status == 0:
        weights = (args.run / MODEL_FILE).read_bytes()
        write_atomically(REPOSITORY / "vqa" / "weights" / MODEL_FILE, weights)
    return status


def _join(gqa: Path, coco: Path, joined: Path) -> None:
    """One id for each photo, GQA's if it has one, so that none is on both sides of a split."""

    def read(folder: Path, name: str) -> dict:
        return json.loads((folder / f"train_{name}.json").read_bytes())

    ids = {key: str(graph["vg"]) for key, graph in read(coco, "sceneGraphs").items()}
    boxes = {ids.get(key, key): record for key, record in read(coco, "boxes").items()}
    questions = read(gqa, "questions") | {
        f"coco {key}": record | {"imageId": ids.get(record["imageId"], record["imageId"])}
        for key, record in read(coco, "questions").items()
    }
    wanted = boxes.keys() | read(gqa, "sceneGraphs").keys()
    photos = {ids.get(key, key): path for key, path in photos_by_id(coco / "images").items()}
    for key, path in (photos | photos_by_id(gqa / "images")).items():
        if key in wanted:
            write_atomically(joined / "images" / f"{key}{path.suffix}", path.read_bytes())
    write_atomically(joined / "questions.json", json.dumps(questions).encode())
    write_atomically(joined / "boxes.json", json.dumps(boxes).encode())


if __name__ == "__main__":
    raise SystemExit(main())
