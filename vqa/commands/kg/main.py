"""kg-reason"""

import sys
from argparse import RawDescriptionHelpFormatter
from collections.abc import Sequence

from vqa.commands.common import Parser, run_command
from vqa.commands.kg import ask, debate, measure, rules, train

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
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    chooser = Parser(
        prog="kg-reason",
        description="Learn from a file of triples, and ask what is missing from it.",
        epilog="\n".join(f"  {name:12}{command.__doc__}" for name, command in _COMMANDS.items()),
        formatter_class=RawDescriptionHelpFormatter,
    )
    chooser.add_argument("command", choices=_COMMANDS, metavar="COMMAND", help="one of those below")
    name = chooser.parse_args(argv[:1]).command
    parser = Parser(prog=f"kg-reason {name}", description=_COMMANDS[name].__doc__)
    action = _COMMANDS[name](parser)
    parser.add_device()
    return run_command(parser, action, argv[1:])
