"""kg-reason train"""

from argparse import BooleanOptionalAction, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from reasoning import kg
from reasoning.embedding.config import EmbeddingConfig
from vqa.commands.common import Parser, is_first_process, is_graph_file
from vqa.commands.kg.options import Action, add_layout, layout, triples


def train(parser: Parser) -> Action:
    """train a model on triples"""
    parser.add_argument(
        "data", type=Path, metavar="DATA",
        help="a folder with train.txt, or one TSV, CSV, N-Triples or GQA scene graph file",
    )  # fmt: skip
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL_DIR")
    parser.add_argument("--resume", action="store_true", help="go on with the run in that folder")
    parser.add_argument("--names", type=Path, metavar="FILE", help="ids and their readable names")
    add_layout(parser)
    group = parser.add_argument_group("settings", "The defaults depend on the model and the graph.")
    for setting in fields(EmbeddingConfig):
        kind: dict[str, Any] = {"action": BooleanOptionalAction}
        if setting.type is not bool:
            choices = setting.metadata["choices"] or None
            kind = {"type": setting.type, "choices": choices, "metavar": None if choices else "N"}
        option = f"--{setting.name.replace('_', '-')}"
        group.add_argument(option, help=setting.metadata["help"], **kind)
    return _train


def _train(args: Namespace) -> int:
    given = {setting.name: getattr(args, setting.name) for setting in fields(EmbeddingConfig)}
    kg.train(
        triples(args.data),
        args.output,
        names=args.names,
        keep_repeats=is_graph_file(args.data),
        device=args.device,
        resume=args.resume,
        **layout(args),
        **{name: value for name, value in given.items() if value is not None},
    )
    if is_first_process():
        print(args.output)
    return 0
