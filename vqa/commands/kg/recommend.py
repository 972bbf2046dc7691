"""kg-reason recommend train, eval and suggest"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from reasoning import recommend
from reasoning.recommend.config import RecommendConfig
from reasoning.training.config import user_settings
from vqa.commands.common import Parser
from vqa.commands.kg.options import (
    Action,
    add_layout,
    add_model,
    add_settings,
    given,
    layout,
    printable,
)
from vqa.commands.kg.output import add_output, check_table, emit, print_report

_DATA = "a folder with baskets.tsv and kg.txt"
_COLUMNS = "BASKET,ITEM[,COUNT]"
_TITLES = ("item", "label", "score", "why")


def train(parser: Parser) -> Action:
    """learn from baskets, and from facts about their items"""
    parser.add_argument("data", type=Path, metavar="DATA_DIR", help=_DATA)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    add_layout(parser, _COLUMNS)
    add_settings(parser, settings := user_settings(RecommendConfig))

    def run(args: Namespace) -> int:
        recommend.train(
            args.data, args.output, device=args.device, **layout(args), **given(args, settings)
        )
        print(args.output)
        return 0

    return run


def evaluate(parser: Parser) -> Action:
    """rank the hidden half of each held-out basket"""
    add_model(parser)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA_DIR", help=_DATA)
    parser.add_argument("--split", choices=("test", "valid"), default="test")
    parser.add_argument(
        "--cold-start", action="store_true", help="rank items known only by their facts"
    )
    parser.add_argument("--json", action="store_true")
    add_layout(parser, _COLUMNS)
    return lambda args: print_report(
        recommend.load(args.model, args.device).evaluate(
            args.data, split=args.split, cold_start=args.cold_start, **layout(args)
        ),
        args.json,
    )


def suggest(parser: Parser) -> Action:
    """the items that go with those chosen, and why"""
    add_model(parser)
    parser.add_argument("items", nargs="*", metavar="ITEM")
    add_output(parser, 10)

    def run(args: Namespace) -> int:
        model = recommend.load(args.model, args.device)
        check_table(args, _TITLES, args.model, trained_on=model.fitted.catalogue.sources)
        found = model.suggest(args.items, args.top_k)
        if args.json or args.output:
            rows = ({**row, "why": "; ".join(map(_why, row["support"]))} for row in found)
            return emit(args, _TITLES, found if args.json else rows)
        for row in found:
            emit(args, (), [row], [("item", "label")])
            for support in row["support"]:
                print(f"  {printable(_why(support))}")
        return 0

    return run


def _why(support: Any) -> str:
    count = support["baskets"]
    together = [f"together in {count} basket{'s' * (count > 1)}"] if count else []
    return f"with {support['label']}: {', '.join([*together, *support['facts']])}"


COMMANDS = {"train": train, "eval": evaluate, "suggest": suggest}
