"""Time and peak memory of the commands on generated releases: a tenth of GQA's size, and all of it.

The graphs are copies of real ones under new ids. The questions are generated, and carry as many
fields as GQA's own.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from multiprocessing import Pool
from pathlib import Path

from measuring import measure

from scene_graph.gqa import parse_graph
from scene_graph.json_stream import stream_records
from vqa.agent.checkpoint import SHIPPED, load_ontology
from vqa.data.generator import Generated, QuestionGenerator

GRAPHS, QUESTIONS = 75_000, 943_000
DISTINCT = 60_000  # questions generated; beyond these, they repeat on the graphs' copies
TRAINING = "loop = {steps = 300, validate_every = 300}\nreal_share = 0.5"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", type=Path, help="a GQA scene graph file to copy from")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--processes", type=int, default=1, help="for vqa-eval, through torchrun")
    args = parser.parse_args()
    records = dict(stream_records(args.graphs))
    with Pool(1) as pool:  # apart, because a child's peak memory starts at its parent's
        asked = pool.apply(_generate, [records])
    print(f"{'':12}{'graphs':>8}{'questions':>11}{'seconds':>9}{'CPU s':>8}{'GB':>8}")
    for scale in args.scales:
        with tempfile.TemporaryDirectory() as folder:
            root, graphs = Path(folder), round(scale * GRAPHS)
            copies = [(str(number), key) for number, key in enumerate(islice(cycle(asked), graphs))]
            _write(root / "train_sceneGraphs.json", ((new, records[old]) for new, old in copies))
            questions = round(scale * QUESTIONS)
            _write(root / "train_balanced_questions.json", _questions(copies, asked, questions))
            for name, command in _commands(root, args.processes).items():
                seconds, peak, cpu = measure(*command)
                print(
                    f"{name:12}{graphs:8}{questions:11}{seconds:9.0f}{cpu:8.0f}{peak:8.2f}",
                    flush=True,
                )


def _commands(root: Path, processes: int) -> dict[str, list]:
    (config := root / "brief.toml").write_text(TRAINING)
    graphs, split = root / "train_sceneGraphs.json", ["--gqa", root, "--split", "train"]
    shards = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"]
    evaluate = ["-m", "vqa.commands.evaluate", *split, "--predictions", root / "p.json"]
    return {
        "vqa-graph": ["-m", "vqa.commands.graph", graphs, "-o", graphs.with_suffix(".h5")],
        "vqa-train": ["-m", "vqa.commands.train", *split, "--config", config, "-o", root / "run"],
        "vqa-eval": shards * (processes > 1) + evaluate,
    }


def _generate(records: dict) -> dict[str, list[Generated]]:
    scenes = {key: parse_graph(record) for key, record in records.items()}
    generator, rng, ids = (
        QuestionGenerator(scenes, load_ontology(SHIPPED)),
        random.Random(0),
        list(scenes),
    )
    asked: dict[str, list[Generated]] = {}
    for key, item in (generator.draw(ids, rng) for _ in range(DISTINCT)):
        if item.answer:
            asked.setdefault(key, []).append(item._replace(walks=()))
    return asked


def _questions(
    copies: list[tuple[str, str]], asked: dict[str, list[Generated]], count: int
) -> Iterator[tuple[str, dict]]:
    """An image's questions are scattered through the file, as in GQA."""
    for number in range(count):
        turn, copy = divmod(number, len(copies))
        image_id, original = copies[copy]
        item = asked[original][turn % len(asked[original])]
        program = [{"operation": "select", "argument": item.question, "dependencies": []}] * 3
        yield f"{number:08}", {
            "imageId": image_id, "question": item.question, "answer": item.answer,
            "fullAnswer": item.question, "isBalanced": True, "semantic": program,
            "semanticStr": item.question, "equivalent": [f"{number:08}"],
            "entailed": [f"{(number + n * len(copies)) % count:08}" for n in range(1, 5)],
            "groups": {"global": item.subject, "local": item.subject},
            "types": {"structural": "query", "semantic": "rel", "detailed": "relS"},
            "annotations": {"question": {}, "answer": {}, "fullAnswer": {}},
        }  # fmt: skip


def _write(path: Path, records: Iterable[tuple[str, dict]]) -> None:
    with path.open("w") as file:
        for number, (key, record) in enumerate(records):
            file.write(f'{"," if number else "{"}"{key}": {json.dumps(record)}')
        file.write("}")


if __name__ == "__main__":
    main()
