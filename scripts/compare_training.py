"""Train the laptop preset, its ablations and the published walker on the same data, and compare.

Finished runs are kept, so the script can be stopped and run again.
"""

import argparse
import json
import random
import subprocess
import sys
from importlib import resources
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from scene_graph.gqa import read_graphs
from vqa.agent.checkpoint import load_ontology, load_trained_images
from vqa.data.generator import QuestionGenerator
from vqa.training.config import load_config

LAPTOP, PUBLISHED = (
    resources.files("vqa.configs").joinpath(f"{name}.toml").read_text()
    for name in ("laptop", "published")
)
RUNS = {
    "laptop": LAPTOP,
    "no-gat": f"agent.walker.gat_layers = 0\n{LAPTOP}",
    "no-match-features": f"agent.match_features = false\n{LAPTOP}",
    "no-generated": f"real_share = 1\nwarm_start = 0\n{LAPTOP}",
    "published": PUBLISHED,
}
GENERATED = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gqa", type=Path, help="holds train_* and check_* files, and ontology/")
    parser.add_argument("--runs", type=Path, default=Path("runs/compared"), metavar="DIR")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    args = parser.parse_args()
    curves = {name: _train(name, args.gqa, args.runs) for name in args.only}
    print(f"{'':20}{'minutes':>8}{'real':>8}{'generated':>10}{'check':>8}")
    for name, curve in curves.items():
        real, generated, check = _accuracies(args.runs / name, args.gqa, args.runs / "laptop")
        print(f"{name:20}{curve[-1][0] / 60:8.1f}{real:8.1%}{generated:10.1%}{check:8.1%}")
    if {"laptop", "published"} <= curves.keys():
        seconds, best = max(curves["published"], key=lambda point: point[1])
        ours = next((time for time, accuracy in curves["laptop"] if accuracy >= best), float("inf"))
        print(f"{best:.1%} on real questions: published in {seconds:.0f} s, laptop in {ours:.0f} s")


def _train(name: str, gqa: Path, runs: Path) -> list[tuple[float, float]]:
    """Accuracy on held-out real questions, by seconds since the run began."""
    ontology = gqa / "ontology"
    folder, config = runs / name, runs / f"{name}.toml"
    runs.mkdir(parents=True, exist_ok=True)
    config.write_text(RUNS[name])
    if load_config(str(config)).loop.steps not in [point.step for point in _validations(folder)]:
        _command(
            "train", "--gqa", gqa, "--split", "train", "--no-images", "--ontology", ontology,
            "--config", config, "-o", folder, "--resume",
        )  # fmt: skip
    began = (folder / "run.json").stat().st_mtime
    return [(point.wall_time - began, point.value) for point in _validations(folder)]


def _validations(folder: Path) -> list:
    if not (curves := folder / "curves" / "graphs").is_dir():
        return []
    events = EventAccumulator(str(curves)).Reload()
    return (
        events.Scalars("validation/real") if "validation/real" in events.Tags()["scalars"] else []
    )


def _accuracies(model: Path, gqa: Path, reference: Path) -> tuple[float, float, float]:
    """On held-out graphs, real and generated questions; and on the check split."""
    graphs, exams = gqa / "train_sceneGraphs.json", model.parent / "exams"
    if not exams.exists():
        _write_exams(exams, gqa, reference)
    options = (
        ("--questions", exams / "real.json", "--graphs", graphs),
        ("--questions", exams / "generated.json", "--graphs", graphs),
        ("--gqa", gqa, "--split", "check"),
    )
    real, generated, check = (
        json.loads(_command("evaluate", *sources, "--model", model, "--json"))["accuracy"]
        for sources in options
    )
    return real, generated, check


def _write_exams(folder: Path, gqa: Path, model: Path) -> None:
    scenes = dict(read_graphs(gqa / "train_sceneGraphs.json"))
    held_out = sorted(scenes.keys() - load_trained_images(model))
    generator, rng = QuestionGenerator(scenes, load_ontology(model)), random.Random(1)
    drawn = (generator.draw(held_out, rng) for _ in range(GENERATED))
    real = json.loads((gqa / "train_questions.json").read_bytes())
    exams = {
        "real": {key: row for key, row in real.items() if row["imageId"] in held_out},
        "generated": {
            str(number): {"imageId": image_id, "question": item.question, "answer": item.answer}
            for number, (image_id, item) in enumerate(drawn)
            if item.answer
        },
    }
    folder.mkdir()
    for name, questions in exams.items():
        (folder / f"{name}.json").write_text(json.dumps(questions))


def _command(name: str, *arguments: object) -> str:
    command = [sys.executable, "-m", f"vqa.commands.{name}", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


if __name__ == "__main__":
    main()
