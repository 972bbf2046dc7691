"""What the subcommands share."""

from __future__ import annotations

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reasoning import kg
from vqa.commands.common import Parser, is_graph_file

if TYPE_CHECKING:
    from reasoning.kg import Reasoner

Action = Callable[[Namespace], int]


def add_model(parser: Parser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR")


def load_model(args: Namespace) -> Reasoner:
    return kg.load(args.model, args.device)


def add_layout(parser: Parser) -> None:
    parser.add_argument(
        "--columns", type=lambda text: text.split(","), default=(), metavar="H,R,T",
        help="the head's, relation's and tail's, by title or by number from 1",
    )  # fmt: skip
    parser.add_argument(
        "--header", action=BooleanOptionalAction,
        help="whether the first row holds titles (default: if they are usual ones)",
    )  # fmt: skip


def layout(args: Namespace) -> dict[str, Any]:
    return {"columns": args.columns, "header": args.header}


def triples(path: Path | None) -> Any:
    """The path itself, or the relations in a file of scene graphs."""
    if path is None or not is_graph_file(path):
        return path
    from scene_graph.store import stream_graphs
    from scene_graph.triples import usual_triples

    return usual_triples(scene for _, scene in stream_graphs(path))
