"""What the subcommands share."""

from __future__ import annotations

from argparse import BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field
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


def add_data(parser: Parser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA",
        help="a folder with train.txt, or one table, spreadsheet, RDF or GQA scene graph file",
    )  # fmt: skip
    parser.add_argument("--names", type=Path, metavar="FILE", help="ids and their readable names")
    add_layout(parser)


def add_settings(parser: Parser, settings: Mapping[str, Field]) -> None:
    group = parser.add_argument_group("settings", "The defaults depend on the model and the graph.")
    for name, setting in settings.items():
        kind: dict[str, Any] = {"action": BooleanOptionalAction}
        if setting.type is not bool:
            choices = setting.metadata["choices"] or None
            kind = {"type": setting.type, "choices": choices, "metavar": None if choices else "N"}
        group.add_argument(f"--{name.replace('_', '-')}", help=setting.metadata["help"], **kind)


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def printable(text: str) -> str:
    """So that a name cannot steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


def add_layout(parser: Parser, columns: str = "H,R,T") -> None:
    parser.add_argument(
        "--columns", type=lambda text: text.split(","), default=(), metavar=columns,
        help="which to read, by title or by number from 1",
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
