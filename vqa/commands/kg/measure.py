"""kg-reason eval and classify"""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from vqa.commands.common import Parser, positive
from vqa.commands.kg.options import Action, add_layout, add_model, layout, load_model, triples
from vqa.commands.kg.output import print_report

_RANKED = {"both": "heads and tails", "head": "heads", "tail": "tails", "relation": "relations"}


def evaluate(parser: Parser) -> Action:
    """rank held-out triples: MRR, mean rank and hits"""
    _add_common(parser)
    parser.add_argument("--split", choices=("test", "valid"), default="test")
    parser.add_argument("--side", choices=_RANKED, default="both", help="what is ranked")
    parser.add_argument("--hops", type=positive, default=1, metavar="N", help="rank paths' ends")

    def run(args: Namespace) -> int:
        report = load_model(args).evaluate(
            triples(args.data), split=args.split, side=args.side, hops=args.hops, **layout(args)
        )
        print(json.dumps(report, indent=2) if args.json else _ranking_table(report))
        return 0

    return run


def classify(parser: Parser) -> Action:
    """tell true held-out triples from false ones: accuracy and AUC"""
    _add_common(parser)
    return lambda args: print_report(
        load_model(args).classify(triples(args.data), **layout(args)), args.json
    )


def _add_common(parser: Parser) -> None:
    add_model(parser)
    parser.add_argument(
        "data", type=Path, nargs="?", metavar="DATA",
        help="a folder, or a file of test triples (default: those saved with the model)",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true")
    add_layout(parser)


def _ranking_table(report: dict[str, Any]) -> str:
    ranked = f"The {_RANKED[report['side']]} of {report['triples']} {report['split']} triples"
    if report["hops"] > 1:
        ranked = f"The ends of {report['ranks']} paths through {report['split']} triples"
    lines = [f"{ranked}, ranked against {report['candidates']}"]
    if report["unseen"] and report["hops"] == 1:
        lines.append(f"{report['unseen']} have a name unseen in training, and count as misses")
    if report["used_in_training"]:
        lines.append(f"The model was {report['used_in_training']} on them, so this is no test")
    rows = {"filtered": report, "raw": report["raw"]}
    rows |= {f"{side}s, filtered": report[side] for side in ("head", "tail") if side in report}
    lines.append(" " * 16 + "".join(f"{name:>9}" for name in report["raw"]))
    for title, row in rows.items():
        cells = (f"{row[name]:9.{1 if name == 'mr' else 4}f}" for name in report["raw"])
        lines.append(f"{title:16}{''.join(cells)}")
    return "\n".join(lines)
