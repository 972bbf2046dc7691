"""The one checkpoint format: a safetensors file that carries its own description as JSON."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from reasoning.checksums import checksum
from reasoning.errors import InputError, ModelError, first_line
from reasoning.files import refuse_lfs_pointer, replacing
from reasoning.seeding import seeded
from reasoning.training.config import Config, override

FORMAT_VERSION = 4
MODEL_FILE, RUN_FILE = "model.safetensors", "run.json"


class Checkpoint(NamedTuple):
    tensors: dict[str, Tensor]
    description: dict[str, Any]
    version: int = FORMAT_VERSION  # of the file that it was read from


def save_checkpoint(path: Path, kind: str, checkpoint: Checkpoint) -> None:
    tensors = {
        name: value.detach().cpu().contiguous() for name, value in checkpoint.tensors.items()
    }
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "kind": kind,
        "description": json.dumps(checkpoint.description, separators=(",", ":")),
        "checksum": tensors_checksum(tensors),
    }
    with replacing(path) as partial:
        try:
            save_file(tensors, partial, metadata)
        except SafetensorError as error:
            raise OSError(str(error)) from error


def checkpoint_file(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path


def load_checkpoint(path: Path, kind: str) -> Checkpoint:
    """Read a checkpoint file, or a folder's model file, onto the CPU."""
    path = checkpoint_file(path)
    if not path.is_file():
        if path.name == MODEL_FILE and path.with_name(RUN_FILE).exists():
            raise ModelError(
                f"{path.parent}: its training has not finished; if it was stopped, "
                "run that command again, with --resume if it takes that"
            )
        raise ModelError(f"{path}: no such checkpoint")
    try:
        with path.open("rb") as start:
            refuse_lfs_pointer(path, start.read(100))
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != kind:
                raise InputError(f"{path}: not a {kind} checkpoint")
            if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                raise InputError(
                    f"{path}: format version {version} needs a newer release; "
                    f"this one reads up to {FORMAT_VERSION}"
                )
            # Copies, because Windows cannot replace a file that is still mapped.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if "checksum" in metadata and metadata["checksum"] != tensors_checksum(tensors):
            raise InputError(f"{path}: the weights are damaged; copy or download the file again")
        return Checkpoint(tensors, dict(json.loads(metadata["description"])), version)
    except InputError as error:
        raise ModelError(str(error)) from error
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(
            f"{path}: not a readable checkpoint; it may be damaged or cut short "
            f"({first_line(error)})"
        ) from error


def tensors_checksum(tensors: Mapping[str, Tensor]) -> str:
    flat = (tensors[name].cpu().flatten() for name in sorted(tensors))
    return checksum(*(part.view(torch.uint8).numpy() for part in flat if len(part)))


def stored_config(path: Path, default: Config, settings: Mapping[str, Any]) -> Config:
    """A model or setting that this release does not know comes from a later one."""
    try:
        return override(default, settings)
    except InputError as error:
        raise ModelError(f"{path}: this model needs a newer release ({error})") from error


@contextmanager
def assembling(path: Path) -> Iterator[None]:
    """A block that builds a model from a checkpoint, whatever that holds."""
    try:
        with seeded(0):  # new layers draw weights, only for the stored ones to replace them
            yield
    except ModelError:
        raise
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"{path}: the checkpoint's parts do not fit together") from error


def json_tensor(value: Any) -> Tensor:
    """For what is too long for the description: safetensors limits its header to 100 MB."""
    return torch.frombuffer(bytearray(json.dumps(value), "ascii"), dtype=torch.uint8)


def from_json_tensor(tensor: Tensor) -> Any:
    return json.loads(tensor.numpy().tobytes())


def with_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": value for name, value in tensors.items()}


def under_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    start = f"{prefix}."
    return {name[len(start) :]: value for name, value in tensors.items() if name.startswith(start)}
