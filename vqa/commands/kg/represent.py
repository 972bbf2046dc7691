"""kg-reason represent"""

from argparse import Namespace
from pathlib import Path

from reasoning import represent as learners
from reasoning.outputs import check_distinct
from reasoning.represent.config import RepresentConfig
from reasoning.training.config import user_settings
from vqa.commands.common import Parser
from vqa.commands.kg.options import Action, add_layout, add_settings, given, layout
from vqa.commands.kg.output import print_report

_TITLES = ("id", "class", "probability", "given")


def represent(parser: Parser) -> Action:
    """learn vectors for nodes or whole graphs, classify them, and measure how well"""
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="edges.tsv, a folder with it, or a TU folder")
    add("-o", "--output", type=Path, metavar="OUT.{npz,csv,tsv}", help="write the vectors")
    add("--predictions", type=Path, metavar="OUT.{csv,tsv}", help="write everything's class")
    add("--json", action="store_true")
    add_layout(parser, "SOURCE,TARGET")
    add_settings(parser, settings := user_settings(RepresentConfig))

    def run(args: Namespace) -> int:
        from reasoning.kg.writing import VECTORS, check_results, save_rows, save_vectors, table_of

        check_distinct(args.output, args.predictions)
        for path, kind in ((args.output, VECTORS), (args.predictions, table_of(_TITLES))):
            if path:
                check_results(path, kind, [args.data])
        study = learners.Study(
            args.data, device=args.device, **layout(args), **given(args, settings)
        )
        if args.predictions:
            save_rows(args.predictions, _TITLES, study.predictions())
        if args.output:
            save_vectors(args.output, *study.vectors())
        return print_report(study.evaluate(), args.json)

    return run
