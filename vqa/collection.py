"""Turning a collection of photos into graphs: resumably, and in shards under `torchrun`."""

import io
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from tqdm import tqdm

from reasoning import team
from reasoning.errors import InputError, ModelError
from reasoning.files import write_atomically
from reasoning.progress import fingerprint
from scene_graph.drawing import save_drawing
from scene_graph.export import draw_scene
from scene_graph.folders import DRAWING_SUFFIX, find_photos
from scene_graph.photo import load_photo
from scene_graph.regions import Regions
from vqa.pipeline import Pipeline

log = logging.getLogger(__name__)


def name_photos(inputs: Sequence[Path]) -> dict[str, Path]:
    """By id: the path below the folder, without its suffix. Namesakes keep their whole path."""
    found: dict[Path, tuple[str, Path]] = {}
    for source in inputs:
        photos = find_photos(source) if source.is_dir() else [source]
        if not photos:
            raise InputError(f"{source}: no photos in this folder")
        for photo in photos:
            short = photo.relative_to(source if source.is_dir() else source.parent)
            found.setdefault(photo.absolute(), (short.with_suffix("").as_posix(), photo))
    uses = Counter(key for key, _ in found.values())
    return {
        _printable(key if uses[key] == 1 else path.as_posix()): path for key, path in found.values()
    }


class Collection:
    """Each photo's regions are kept in `folder` as soon as they are found."""

    def __init__(self, photos: Mapping[str, Path], pipeline: Pipeline, folder: Path) -> None:
        self._photos, self._pipeline, self._folder = photos, pipeline, folder
        self._parts: dict[str, Path] = {}  # as named when each photo was read; it may change since

    def look_at_all(self, drawings: Path | None = None) -> list[str]:
        """Do this process's share. Gives the ids of the photos, of all shares, that failed."""
        share, parts = list(self._photos.items())[team.rank() :: team.size()], {}
        if done := sum(self._part(key).exists() for key, _ in share):
            log.info("going on after %d photos", done)
        for key, path in tqdm(share, "looking", disable=None if team.is_leader() else True):
            regions = saved = _saved(part := self._part(key))
            try:
                photo = load_photo(path) if drawings or not saved else None
                if photo and not saved:
                    regions = self._pipeline.evidence.graphs.detect(photo)
            except ModelError:
                raise
            except InputError as error:
                log.error("%s", error)
                continue
            if regions and not saved:
                _save(part, regions)
            if regions and photo and drawings:
                page = draw_scene(photo, self._pipeline.scene_graph(regions))
                save_drawing(page, drawing_path(drawings, key))
            parts[key] = part
        self._parts = {key: part for some in team.exchange(parts) for key, part in some.items()}
        return [key for key in self._photos if key not in self._parts]

    def regions(self) -> Iterator[tuple[str, Regions]]:
        for key in filter(self._parts.__contains__, self._photos):
            if (regions := _saved(self._parts[key])) is None:
                raise InputError(f"{self._parts[key]} was lost or damaged; run the command again")
            yield key, regions

    def _part(self, key: str) -> Path:
        return self._folder / f"{fingerprint([self._photos[key]], key)}.npz"


def _save(part: Path, regions: Regions) -> None:
    np.savez(content := io.BytesIO(), **regions.to_arrays())  # type: ignore[arg-type]
    write_atomically(part, content.getvalue())


def _saved(part: Path) -> Regions | None:
    """None if it is absent, or fails its checksums."""
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(part) as arrays:
        return Regions.from_arrays(dict(arrays))
    return None


def drawing_path(folder: Path, image_id: str) -> Path:
    """Always below the folder, and never under a name that a photo is likely to have."""
    parts = [part for part in image_id.split("/") if part.strip(".") and ":" not in part]
    return folder.joinpath(*parts[:-1], f"{''.join(parts[-1:])}{DRAWING_SUFFIX}")


def _printable(name: str) -> str:
    """A file name may hold bytes that are not text."""
    return name.encode(errors="backslashreplace").decode()
