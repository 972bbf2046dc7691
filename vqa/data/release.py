"""Finding a split's files in the unpacked GQA release."""

import os
from pathlib import Path
from typing import NamedTuple

from reasoning.errors import InputError

_DEPTH = 2  # each archive may have been unpacked into a folder of its own
_NOT_SEARCHED = ("images", "objects", "spatial")  # these hold very many files


class Release(NamedTuple):
    questions: Path
    graphs: Path | None
    images: Path | None
    choices: Path | None


def find_split(root: Path, split: str, prefer: str) -> Release:
    """`split` is such as "val", "val_balanced" or "val_all"; `prefer` settles the first."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    entries = _entries(root)

    def first(*names: str) -> Path | None:
        return next((entries[name] for name in names if name in entries), None)

    tier = split.removesuffix("_balanced").removesuffix("_all")
    variants = [split] if tier != split else [f"{tier}_{v}" for v in (prefer, "balanced", "all")]
    questions = first(*(f"{v}_questions{end}" for v in (*variants, split) for end in (".json", "")))
    if questions is None:
        splits = sorted(
            {name.partition("_questions")[0] for name in entries if "_questions" in name}
        )
        raise InputError(
            f"{root}: no questions for the split {split!r}; it has {', '.join(splits) or 'none'}"
        )
    graphs = first(f"{tier}_sceneGraphs.h5", f"{tier}_sceneGraphs.json")
    return Release(questions, graphs, first("images"), first(f"{tier}_choices.json"))


def _entries(root: Path) -> dict[str, Path]:
    """By name; the shallowest of each."""
    entries: dict[str, Path] = {}
    folders = [root]
    for _ in range(_DEPTH + 1):
        level = [path for folder in folders for path in sorted(folder.glob("[!._]*"))]
        entries = {path.name: path for path in reversed(level)} | entries
        folders = [p for p in level if os.path.isdir(p) and p.name not in _NOT_SEARCHED]
    if "images" in entries and (entries["images"] / "images").is_dir():
        entries["images"] /= "images"
    return entries
