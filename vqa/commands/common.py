"""What every command shares: options, logging, and one-line errors."""

from __future__ import annotations

import io
import logging
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from reasoning.errors import InputError
from vqa.release import Release, find_split

if TYPE_CHECKING:
    from vqa.pipeline import Pipeline


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")

    def add_pretrained(self) -> None:
        self.add_argument("--device", help="cpu, cuda, cuda:1, ... (default: the best present)")
        self.add_argument("--detector", metavar="DIR", help="a local copy of the detector")
        self.add_argument("--encoder", metavar="DIR", help="a local copy of the text encoder")

    def add_model(self) -> None:
        self.add_argument("--model", metavar="DIR", help="a checkpoint (default: the shipped one)")
        self.add_pretrained()

    def add_release(self) -> None:
        self.add_argument("--gqa", type=Path, metavar="ROOT", help="the unpacked GQA release")
        self.add_argument(
            "--split", metavar="NAME", help="its split, such as train, val or val_all"
        )


def find_release(args: Namespace, prefer: str) -> Release | None:
    if (args.gqa is None) != (args.split is None):
        raise InputError("--gqa and --split go together")
    return args.gqa and find_split(args.gqa, args.split, prefer)


def is_first_process() -> bool:
    """Under `torchrun`, one process speaks for all."""
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def load_pipeline(args: Namespace) -> Pipeline:
    from vqa.pipeline import Pipeline

    return Pipeline.from_pretrained(
        args.model, device=args.device, detector=args.detector, encoder=args.encoder
    )


def run_command(
    parser: Parser, action: Callable[[Namespace], int], argv: Sequence[str] | None
) -> int:
    args = parser.parse_intermixed_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # a label may not fit the console's encoding
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"{parser.prog}: %(message)s"))
    for package in ("vqa", "scene_graph", "reasoning"):
        logger = logging.getLogger(package)
        logger.handlers = [handler]
        logger.setLevel(logging.INFO if is_first_process() else logging.WARNING)
    try:
        return action(args)
    except InputError as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`; Python would complain again on closing stdout
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
