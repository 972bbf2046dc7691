"""The one checkpoint format: a safetensors file that carries its own description as JSON."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from reasoning.errors import InputError
from reasoning.files import replacing

FORMAT_VERSION = 4
MODEL_FILE = "model.safetensors"


class Checkpoint(NamedTuple):
    tensors: dict[str, Tensor]
    description: dict[str, Any]
    version: int = FORMAT_VERSION  # of the file that it was read from


def save_checkpoint(path: Path, kind: str, checkpoint: Checkpoint) -> None:
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "kind": kind,
        "description": json.dumps(checkpoint.description, separators=(",", ":")),
    }
    tensors = {
        name: value.detach().cpu().contiguous() for name, value in checkpoint.tensors.items()
    }
    with replacing(path) as partial:
        partial.touch()
        mode = partial.stat().st_mode  # the library would make the file private
        try:
            save_file(tensors, partial, metadata)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        partial.chmod(mode)


def checkpoint_file(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path


def load_checkpoint(path: Path, kind: str) -> Checkpoint:
    """Read a checkpoint file, or a folder's model file, onto the CPU."""
    path = checkpoint_file(path)
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint")
    try:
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
            return Checkpoint(tensors, json.loads(metadata["description"]), version)
    except (SafetensorError, OSError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a readable checkpoint ({error})") from error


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
