"""kg-reason debate"""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from typing import TYPE_CHECKING, TextIO

from reasoning.errors import InputError
from vqa.commands.common import Parser
from vqa.commands.kg.options import Action, add_model, load_model, printable

if TYPE_CHECKING:
    from reasoning.kg.debating import Dispute

_HELP = """\
more         hear another round
strike N     strike argument N
add PATH     add your own, written as the others are
true, false  give your verdict, and see the judge's
judge        see the judge's verdict and weights
quit"""
_VERDICTS = {"true": True, "yes": True, "false": False, "no": False}


def debate(parser: Parser) -> Action:
    """hear the arguments for and against a triple, from an r2d2 model"""
    add_model(parser)
    for name in ("head", "relation", "tail"):
        parser.add_argument(name, metavar=name.upper())
    parser.add_argument("--interactive", action="store_true", help="take part, and judge first")
    parser.add_argument("--json", action="store_true")

    def run(args: Namespace) -> int:
        dispute = load_model(args).debate(args.head, args.relation, args.tail)
        session = _Session(dispute, sys.stderr if args.json else sys.stdout)
        if args.interactive:
            session.converse()
        if args.json:
            own = {"your_verdict": session.own_verdict} if args.interactive else {}
            print(json.dumps(dispute.report() | own, indent=2))
        elif not session.is_revealed:
            session.reveal()
        return 0

    return run


class _Session:
    def __init__(self, dispute: Dispute, screen: TextIO) -> None:
        self._dispute, self._screen = dispute, screen
        self.is_revealed = False  # whether the weights and the verdict are shown
        self.own_verdict: bool | None = None

    def converse(self) -> None:
        self._show()
        print(_HELP, file=sys.stderr)
        while True:
            print("> ", end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            word, _, rest = line.strip().partition(" ")
            if not line or word.lower() in ("quit", "q", "exit"):
                return
            try:
                self._obey(word.lower(), rest.strip())
            except InputError as error:
                print(printable(str(error)), file=sys.stderr)

    def reveal(self) -> None:
        self.is_revealed = True
        self._show()

    def _obey(self, word: str, rest: str) -> None:
        if word in _VERDICTS:
            self.own_verdict = _VERDICTS[word]
            self.reveal()
            agrees = self.own_verdict == self._dispute.verdict
            print(f"The judge {'agrees' if agrees else 'disagrees'} with you.", file=self._screen)
            return
        if word == "judge":
            self.is_revealed = True
        elif word == "more":
            if not self._dispute.another_round():
                raise InputError("neither side has anything new to say")
        elif word == "strike" and rest.isdecimal() and len(rest) < 9:
            self._dispute.strike(int(rest))
        elif word == "add":
            self._dispute.add(rest)
        else:
            return print(_HELP, file=sys.stderr)
        self._show()

    def _show(self) -> None:
        report = self._dispute.report()
        lines = [f"{report['claim']}?"]
        if self.is_revealed:
            verdict = "true" if report["verdict"] else "false"
            lines = [
                f"{report['claim']}: {verdict} (probability {report['probability']:.2f})",
                f"{'':12}{report['prior']:+6.2f}  the relation and the tail alone",
            ]
        for argument in report["arguments"]:
            weight = f"{argument['weight']:+6.2f}  " if self.is_revealed else ""
            side = "struck" if argument["struck"] else argument["side"]
            lines.append(f"{argument['number']:3} {side:8}{weight}{argument['text']}")
        print("\n".join(map(printable, lines)), file=self._screen, flush=True)
