"""What every command shares: options, logging, and one-line errors."""

from __future__ import annotations

import gc
import io
import logging
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from reasoning.errors import InputError
from reasoning.heap import keep_freed_memory
from vqa.data.release import Release, find_split

if TYPE_CHECKING:
    from vqa.pipeline import Pipeline

_PIPELINE_OPTIONS = (
    "detector detector_weights detector_classes labels only_labels fast careful vlm "
    "backbone magnifier encoder"
).split()


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")

    def add_device(self) -> None:
        self.add_argument("--device", help="cpu, cuda, cuda:1, ... (default: the best present)")

    def add_pretrained(self) -> None:
        self.add_device()
        self.add_argument("--encoder", metavar="DIR", help="a local copy of the text encoder")

    def add_model(self, answers: bool = True) -> None:
        self.add_argument("--model", metavar="DIR", help="a checkpoint (default: the shipped one)")
        self.add_pretrained()
        add = self.add_argument_group("seeing").add_argument
        if answers:
            add("--fast", action="store_true", help="use the graph alone, with no VLM")
            add(
                "--vlm",
                metavar="NAME",
                help="a vision-language model or its folder (default: BLIP-VQA)",
            )
            add("--careful", action="store_true", help="look closer at what is asked about; slower")
            add("--magnifier", metavar="DIR", help="a local copy of the model that looks closer")
        add("--labels", metavar="FILE", help="more object names, one on each line")
        add("--only-labels", action="store_true", help="look for those names alone")
        add(
            "--detector", metavar="NAME",
            help="a transformers detector, a detectron2 configuration or GQA's objects folder",
        )  # fmt: skip
        add("--detector-weights", metavar="FILE", help="for detectron2: .pth or .safetensors")
        add("--detector-classes", metavar="FILE", help="for detectron2: its classes' names")
        add("--backbone", metavar="DIR", help="a local copy of the model that describes boxes")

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
    gc.disable()  # collecting among the libraries' new objects would add a third to their import
    try:
        from vqa.pipeline import Pipeline
    finally:
        gc.freeze()
        gc.enable()
    return Pipeline.from_pretrained(args.model, device=args.device, **_options(args))


def model_identity(args: Namespace) -> tuple[list[Path], dict[str, Any]]:
    """The files and settings that answers depend on, besides the questions and images."""
    from vqa.agent.checkpoint import model_file

    named = [Path(value) for value in _options(args).values() if isinstance(value, str)]
    return [model_file(args.model), *named], _options(args)


def is_graph_file(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".h5", ".hdf5") and not path.is_dir()


def _options(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _PIPELINE_OPTIONS if name in args}


def run_command(
    parser: Parser, action: Callable[[Namespace], int], argv: Sequence[str] | None
) -> int:
    args = parser.parse_intermixed_args(argv)
    keep_freed_memory()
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
