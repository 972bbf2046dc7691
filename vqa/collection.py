"""Turning a collection of photos into graphs: resumably, and in shards under `torchrun`."""

import io
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from safetensors.numpy import load_file, save
from tqdm import tqdm

from reasoning import team
from reasoning.errors import InputError, ModelError
from reasoning.files import write_atomically
from reasoning.progress import fingerprint
from scene_graph.export import draw_scene
from scene_graph.photo import DRAWING_SUFFIX, find_photos, load_photo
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

    def look_at_all(self, drawings: Path | None = None) -> int:
        """Do this process's share. Gives the number of photos, of all shares, that failed."""
        share, failures = list(self._photos.items())[team.rank() :: team.size()], 0
        if done := sum(self._part(key).exists() for key, _ in share):
            log.info("going on after %d photos", done)
        for key, path in tqdm(share, "looking", disable=None if team.is_leader() else True):
            if self._part(key).exists() and not drawings:
                continue
            try:
                photo = load_photo(path)
                regions = self._saved(key) or self._pipeline.evidence.graphs.detect(photo)
            except ModelError:
                raise
            except InputError as error:
                log.error("%s", error)
                failures += 1
                continue
            write_atomically(self._part(key), save(regions.to_arrays()))
            if drawings:
                page = draw_scene(photo, self._pipeline.scene_graph(regions))
                page.save(content := io.BytesIO(), "JPEG", quality=88)
                write_atomically(drawing_path(drawings, key), content.getvalue())
        return sum(team.exchange(failures))

    def regions(self) -> Iterator[tuple[str, Regions]]:
        return ((key, regions) for key in self._photos if (regions := self._saved(key)))

    def _saved(self, key: str) -> Regions | None:
        part = self._part(key)
        return Regions.from_arrays(load_file(part)) if part.exists() else None

    def _part(self, key: str) -> Path:
        return self._folder / f"{fingerprint([self._photos[key]], key)}.safetensors"


def drawing_path(folder: Path, image_id: str) -> Path:
    """Always below the folder, and never under a name that a photo is likely to have."""
    parts = [part for part in image_id.split("/") if part.strip(".") and ":" not in part]
    return folder.joinpath(*parts[:-1], f"{''.join(parts[-1:])}{DRAWING_SUFFIX}")


def _printable(name: str) -> str:
    """A file name may hold bytes that are not text."""
    return name.encode(errors="backslashreplace").decode()
