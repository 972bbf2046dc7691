"""vqa-eval"""

from __future__ import annotations

import json
import logging
from argparse import Namespace
from collections.abc import Container, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reasoning.errors import InputError
from reasoning.outputs import check_output
from vqa.commands.common import (
    Parser,
    find_release,
    is_first_process,
    load_pipeline,
    model_identity,
    run_command,
)
from vqa.evaluation.table import as_table

if TYPE_CHECKING:
    from vqa.evaluation.sheet import AnswerSheet

log = logging.getLogger(__name__)
_INPUTS = ("questions", "graphs", "score", "choices", "true_graphs", "attentions")


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="vqa-eval", description="Answer GQA questions, and score the answers.")
    parser.add_argument(
        "--questions", type=Path, metavar="Q.json", help="a file, or a folder of them"
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--images", type=Path, metavar="DIR", help="answer from DIR/<imageId>.jpg or .png"
    )
    source.add_argument(
        "--graphs", type=Path, metavar="G.json", help="answer from GQA graphs, or a store (.h5)"
    )
    source.add_argument("--score", type=Path, metavar="P.json", help="score these predictions")
    parser.add_release()
    source.add_argument(
        "--from-images", action="store_true", help="with --gqa: use photos even if it has graphs"
    )
    parser.add_argument("--predictions", type=Path, metavar="OUT.json", help="write the answers")
    parser.add_argument(
        "--choices", type=Path, metavar="C.json", help="for validity and plausibility"
    )
    parser.add_argument(
        "--true-graphs", type=Path, metavar="G.json", help="for grounding (default: --graphs)"
    )
    parser.add_argument(
        "--attentions", type=Path, metavar="A.json", help="for grounding, with --score"
    )
    parser.add_argument(
        "--shuffle", action="store_true", help="a control: ask about the wrong images"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    parser.add_model()
    return run_command(parser, _evaluate, argv)


def _evaluate(args: Namespace) -> int:
    from vqa.data.bank import QuestionBank
    from vqa.evaluation.sheet import AnswerSheet

    _fill_from_release(args)
    _check(args)
    if args.score and not is_first_process():
        return 0
    sheet = AnswerSheet(QuestionBank(args.questions))
    if not len(sheet.bank):
        raise InputError(f"{args.questions}: no questions")
    if not args.predictions and not sheet.bank.value("SELECT count(answer) FROM questions"):
        raise InputError(f"{args.questions} has no answers to score; pass --predictions OUT.json")
    seen = None
    if args.score:
        _read_answers(args, sheet)
    else:
        seen = _answer(args, sheet)
    if is_first_process():
        report = _score(args, sheet, seen)
        print(json.dumps(report, indent=2) if args.json else as_table(report))
    return 0


def _fill_from_release(args: Namespace) -> None:
    """What is named outright wins over what is found."""
    if release := find_release(args, prefer="all"):
        args.questions = args.questions or release.questions
        args.choices = args.choices or release.choices
        args.true_graphs = args.true_graphs or release.graphs
        if not (args.images or args.graphs or args.score):
            args.graphs = None if args.from_images else release.graphs
            args.images = None if args.graphs else release.images
            if not (args.images or args.graphs):
                raise InputError(f"{args.gqa}: no folder named images, which {args.split} needs")
        log.info("%s, with %s", args.questions, args.images or args.graphs or args.score)
    args.true_graphs = args.true_graphs or args.graphs


def _check(args: Namespace) -> None:
    if not args.questions or not (args.images or args.graphs or args.score):
        raise InputError(
            "pass --questions with --images, --graphs or --score; or --gqa and --split"
        )
    if args.score and (args.predictions or args.shuffle):
        raise InputError("--score answers nothing, so it takes neither --predictions nor --shuffle")
    if args.attentions and not (args.score and args.true_graphs):
        raise InputError("--attentions needs --score and --true-graphs")
    output = args.predictions and args.predictions.resolve()
    for path in filter(None, (getattr(args, name) for name in _INPUTS)):
        if not path.exists():
            raise InputError(f"{path}: No such file or directory")
        if output and path.resolve() == output.parent:
            raise InputError(f"{path}: the predictions would be taken for questions in this folder")
    if output:
        from vqa.evaluation.formats import PREDICTIONS

        check_output(args.predictions, PREDICTIONS, [getattr(args, name) for name in _INPUTS])


def _read_answers(args: Namespace, sheet: AnswerSheet) -> None:
    from vqa.evaluation.formats import read_attentions, read_predictions

    sheet.add(read_predictions(args.score), unique_in=args.score)
    if strays := sheet.count("id NOT IN (SELECT id FROM questions)"):
        log.warning("%d of %d predictions are for other questions", strays, sheet.count())
    for question_id, cells in read_attentions(args.attentions) if args.attentions else ():
        sheet.set_attention(question_id, cells)


def _answer(args: Namespace, sheet: AnswerSheet) -> Container[str]:
    """Fill the sheet and write the predictions. Gives the images that the model was trained on."""
    from reasoning import team
    from reasoning.progress import progress_folder
    from scene_graph.folders import photos_by_id
    from vqa.data.questions import question_files
    from vqa.evaluation.answering import answer_all
    from vqa.evaluation.formats import write_predictions
    from vqa.evaluation.journal import Journal

    photos = photos_by_id(args.images) if args.images else {}
    pipeline, journal = load_pipeline(args), None
    with team.joined(pipeline.model.agent.device), ExitStack() as stack:
        if args.predictions:
            images = [args.graphs] if args.graphs else photos.values()
            model_files, settings = model_identity(args)
            inputs = [*model_files, *question_files(args.questions), *images]
            folder = progress_folder(args.predictions, inputs, (settings, args.shuffle))
            journal = Journal(stack.enter_context(folder))
        else:
            sheet.drop_unscored()
        answer_all(sheet, pipeline, args.graphs or photos, journal, args.shuffle)
        if is_first_process() and journal and sheet.count():
            write_predictions(args.predictions, sheet)
    if is_first_process() and not sheet.count():
        source = args.images or args.graphs
        raise InputError(f"{source}: none of the questions could be put to these images")
    return pipeline.model.trained_images


def _score(args: Namespace, sheet: AnswerSheet, seen: Container[str] | None) -> dict[str, Any]:
    from scene_graph.store import stream_graphs
    from vqa.evaluation.formats import read_choices
    from vqa.evaluation.metrics import score

    attended = sheet.attended_images() if args.true_graphs else set()
    graphs = stream_graphs(args.true_graphs, attended) if attended else ()
    return score(sheet, seen, read_choices(args.choices) if args.choices else (), graphs)


if __name__ == "__main__":  # for `torchrun -m`
    raise SystemExit(main())
