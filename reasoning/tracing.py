"""Modules of libraries that are slow to import, traced once and then loaded without the library."""

import inspect
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from reasoning import precision
from reasoning.cache import cached


class Traceable(NamedTuple):
    module: nn.Module
    examples: dict[str, tuple[Tensor, ...]]  # inputs for each method; other sizes must work too
    note: str = ""  # any text to keep with it


def traced(
    build: Callable[[], Traceable], library: str, key: object, device: torch.device, *uses: Any
) -> tuple[Any, str]:
    """The module on the device, and its note. Call it inside `as_traced()`.

    A trace is bound to the CPU, so other devices get the library's own module. `uses` are
    our classes and functions in other files that it depends on.
    """
    if device.type != "cpu":
        module, _, note = build()
        return module.to(device).eval(), note

    def make() -> bytes:
        module, examples, note = build()
        with _unwarned(), torch.no_grad():
            trace = torch.jit.trace_module(module.eval(), examples, check_trace=False)
            torch.jit.save(trace, content := io.BytesIO(), {"note": note})
        return content.getvalue()

    def read(file: Path | io.BytesIO) -> tuple[Any, str]:
        extras: dict[str, Any] = {"note": ""}
        if isinstance(file, Path) and not str(file).isascii():  # which torch cannot open on Windows
            file = io.BytesIO(file.read_bytes())
        with _unwarned():
            return torch.jit.load(file, "cpu", extras), extras["note"].decode()

    uses = build, precision, *uses
    source = [Path(inspect.getfile(part)).read_bytes() for part in uses]
    return cached(
        (build.__qualname__, source, key, torch.__version__, version(library)), make, read
    )


def as_traced() -> Any:
    """A block without TorchScript's optimiser, which takes longer than it saves here."""
    return torch.jit.optimized_execution(False)


@contextmanager
def _unwarned() -> Iterator[None]:
    """TorchScript is deprecated, but its successor cannot be loaded without seconds of imports."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)  # tracing reads every property, and some of them log
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
