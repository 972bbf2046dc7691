"""kg-reason represent"""

from argparse import Namespace
from pathlib import Path

from reasoning import represent as learners
from reasoning.represent.config import RepresentConfig
from reasoning.training.config import user_settings
from vqa.commands.common import Parser
from vqa.commands.kg.options import Action, add_settings, given
from vqa.commands.kg.output import check_output, print_report


def represent(parser: Parser) -> Action:
    """learn vectors for nodes or whole graphs, classify them, and measure how well"""
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="edges.tsv, a folder with it, or a TU folder")
    add("-o", "--output", type=Path, metavar="OUT.{npz,csv,tsv}", help="write the vectors")
    add("--predictions", type=Path, metavar="OUT.{csv,tsv}", help="write everything's class")
    add("--json", action="store_true")
    add_settings(parser, settings := user_settings(RepresentConfig))

    def run(args: Namespace) -> int:
        from reasoning.kg.writing import check_name, save_rows, save_vectors

        for path, others in ((args.output, [".npz"]), (args.predictions, [])):
            if path:
                check_name(path, *others)
                check_output(path, args.data)
        study = learners.Study(args.data, device=args.device, **given(args, settings))
        if args.predictions:
            save_rows(
                args.predictions, ("id", "class", "probability", "given"), study.predictions()
            )
        if args.output:
            save_vectors(args.output, *study.vectors())
        return print_report(study.evaluate(), args.json)

    return run
