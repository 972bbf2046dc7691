"""kg-reason rules"""

import logging
from argparse import Namespace

from reasoning import kg
from reasoning.kg.catalogue import settings_of
from vqa.commands.common import Parser
from vqa.commands.kg.options import (
    Action,
    add_data,
    add_settings,
    given,
    layout,
    printable,
    triples,
)
from vqa.commands.kg.output import add_output, check_table, emit

log = logging.getLogger(__name__)
_TITLES = ("rule", "kind", "support", "head_coverage", "confidence", "pca_confidence")


def rules(parser: Parser) -> Action:
    """mine a graph's rules, and list the most trusted"""
    add_data(parser)
    parser.add_argument("--relation", metavar="NAME", help="rules that predict this one")
    add_output(parser, 50)
    add_settings(parser, settings := settings_of("rules"))

    def run(args: Namespace) -> int:
        check_table(args, _TITLES, args.data, args.names)
        found = kg.mine_rules(
            triples(args.data), top_k=args.top_k, relation=args.relation, names=args.names,
            **layout(args), **given(args, settings),
        )  # fmt: skip
        if not found:
            log.warning("no rule has enough support and confidence")
        if args.json or args.output:
            return emit(args, _TITLES, found)
        print("support  coverage  confidence    PCA  rule")
        for rule in found:
            print(
                f"{rule['support']:7}{rule['head_coverage']:10.3f}{rule['confidence']:12.3f}"
                f"{rule['pca_confidence']:7.3f}  {printable(rule['rule'])}"
            )
        return 0

    return run
