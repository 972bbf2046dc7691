"""Train the shipped weights again from GQA data, and put them in the package.

An interrupted rebuild goes on from where it stopped when run again.
"""

import argparse
from pathlib import Path

from reasoning.files import write_atomically
from reasoning.training.checkpoint import MODEL_FILE
from vqa.commands import train

REPOSITORY = Path(__file__).resolve().parents[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "gqa",
        type=Path,
        help="holds train_sceneGraphs.json, train_questions.json, images/, ontology/",
    )
    parser.add_argument("photos", type=Path, nargs="?", help="a folder of photos without graphs")
    parser.add_argument("--run", type=Path, default=REPOSITORY / "runs" / "shipped", metavar="DIR")
    args = parser.parse_args()
    options = {
        "--graphs": args.gqa / "train_sceneGraphs.json",
        "--questions": args.gqa / "train_questions.json",
        "--images": args.gqa / "images",
        "--ontology": args.gqa / "ontology",
        "--config": "shipped",
        "--output": args.run,
    }
    options |= {"--unlabelled": args.photos} if args.photos else {}
    status = train.main([*(f"{name}={value}" for name, value in options.items()), "--resume"])
    if status == 0:
        weights = (args.run / MODEL_FILE).read_bytes()
        write_atomically(REPOSITORY / "vqa" / "weights" / MODEL_FILE, weights)
    return status


if __name__ == "__main__":
    raise SystemExit(main())
