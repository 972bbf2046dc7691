"""kg-reason"""

import sys
from argparse import RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NamedTuple

from vqa.commands.common import Parser, run_command
from vqa.commands.kg import ask, debate, measure, recommend, represent, rules, train


class _Group(NamedTuple):
    purpose: str
    commands: dict[str, Any]


# Each adds its options to a parser, and returns its action. Its docstring is its help.
_COMMANDS = {
    "train": train.train,
    "eval": measure.evaluate,
    "classify": measure.classify,
    "predict": ask.predict,
    "debate": debate.debate,
    "rules": rules.rules,
    "path": ask.path,
    "missing": ask.missing,
    "doubtful": ask.doubtful,
    "neighbours": ask.neighbours,
    "export": ask.export,
    "recommend": _Group("suggest the rest of a basket of items", recommend.COMMANDS),
    "represent": represent.represent,
}


def main(argv: Sequence[str] | None = None) -> int:
    argv, prog = list(sys.argv[1:] if argv is None else argv), "kg-reason"
    chosen: Any = _Group(
        "Learn from a file of triples, and ask what is missing from it.", _COMMANDS
    )
    while isinstance(chosen, _Group):
        name = _choose(prog, chosen, argv[:1])
        argv, prog, chosen = argv[1:], f"{prog} {name}", chosen.commands[name]
    parser = Parser(prog=prog, description=chosen.__doc__)
    action = chosen(parser)
    parser.add_device()
    return run_command(parser, action, argv)


def _choose(prog: str, group: _Group, argv: list[str]) -> str:
    lines = (
        f"  {name:12}{command.purpose if isinstance(command, _Group) else command.__doc__}"
        for name, command in group.commands.items()
    )
    chooser = Parser(
        prog=prog,
        description=group.purpose,
        epilog="\n".join(lines),
        formatter_class=RawDescriptionHelpFormatter,
    )
    chooser.add_argument("command", choices=group.commands, metavar="COMMAND", help="see below")
    return chooser.parse_args(argv).command
