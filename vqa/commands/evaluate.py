"""vqa-eval"""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from reasoning.errors import InputError
from reasoning.files import write_atomically
from vqa.commands.common import Parser, load_pipeline, run_command
from vqa.questions import Question, read_questions
from vqa.scoring import read_predictions, score


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="vqa-eval", description="Answer a GQA question file, and score the answers."
    )
    parser.add_argument("--questions", type=Path, required=True, metavar="Q.json")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--images", type=Path, metavar="DIR", help="answer from DIR/<imageId>.jpg or .png"
    )
    source.add_argument("--graphs", type=Path, metavar="G.json", help="answer from scene graphs")
    source.add_argument("--score", type=Path, metavar="P.json", help="score these predictions")
    parser.add_argument("--predictions", type=Path, metavar="OUT.json", help="write the answers")
    parser.add_argument(
        "--shuffle", action="store_true", help="a control: ask about the wrong images"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    parser.add_model()
    return run_command(parser, _evaluate, argv)


def _evaluate(args: Namespace) -> int:
    questions = list(read_questions(args.questions))
    if not questions:
        raise InputError(f"{args.questions}: no questions")
    if args.score and (args.predictions or args.shuffle):
        raise InputError("--score answers nothing, so it takes neither --predictions nor --shuffle")
    if all(question.answer is None for question in questions) and not args.predictions:
        raise InputError(f"{args.questions} has no answers to score; pass --predictions OUT.json")
    if args.score:
        report = score(questions, read_predictions(args.score))
    else:
        report = _answer_and_score(args, questions)
    print(json.dumps(report, indent=2) if args.json else _table(report))
    return 0


def _answer_and_score(args: Namespace, questions: list[Question]) -> dict[str, Any]:
    from scene_graph.gqa import read_graphs
    from scene_graph.photo import photos_by_id
    from vqa.pipeline import Source
    from vqa.prediction import predict, predictions_json, shuffle_images

    for path in (args.questions, args.graphs):
        if path and args.predictions and args.predictions.resolve() == path.resolve():
            raise InputError(f"{path}: the predictions would overwrite this input")
    images: Iterable[tuple[str, Source]]
    if args.images:
        images = photos_by_id(args.images).items()
    else:
        images = read_graphs(args.graphs, {question.image_id for question in questions})
    pipeline = load_pipeline(args)
    predictions = predict(
        pipeline, shuffle_images(questions) if args.shuffle else questions, images
    )
    if not predictions:
        raise InputError(
            f"{args.images or args.graphs}: none of the questions could be put to these images"
        )
    if args.predictions:
        write_atomically(args.predictions, predictions_json(questions, predictions))
    return score(questions, predictions, pipeline.model.trained_images)


def _table(report: dict[str, Any]) -> str:
    rows = {
        "all": report,
        "binary": report["binary"],
        "open": report["open"],
        "images seen in training": report["seen"],
        "images not seen": report["unseen"],
        **{f"type {name}": row for name, row in report["structural"].items()},
    }
    lines = [f"{'':24}{'questions':>10}{'accuracy':>10}   95% interval"]
    for name, row in rows.items():
        figures = f"{'-':>10}"
        if row["questions"]:
            figures = "{:>10.1%}   {:.1%} to {:.1%}".format(row["accuracy"], *row["interval"])
        lines.append(f"{name:24}{row['questions']:>10}{figures}")
    if report["unanswered"]:
        lines.append(f"{report['unanswered']} questions have no prediction, and count as wrong")
    return "\n".join(lines)
