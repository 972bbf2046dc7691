"""The HDF5 graph store: any number of graphs by image id, each read without touching the rest."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np

from reasoning.errors import InputError
from reasoning.files import PatientFile, replacing
from reasoning.graph import NO_LABEL, Graph, Vocabulary
from reasoning.outputs import Kind, check_output
from scene_graph import gqa
from scene_graph.columns import ColumnReader, ColumnWriter
from scene_graph.regions import Regions

FORMAT_VERSION = 2
_KIND = "scene graph store"
_GROUPS = ("graphs", "sightings")
_IDS = ("node_label", "edge_index", "edge_type")
_NUMBERS = ("node_confidence", "edge_confidence", "boxes", "features", "literals")


def is_store(path: Path) -> bool:
    return path.suffix.lower() in (".h5", ".hdf5")


STORE = Kind("a scene graph store", lambda path: GraphStore(path) is not None)


class Entry(NamedTuple):
    image_id: str
    graph: Graph
    regions: Regions | None = None  # of a photo, from which any question's graph can be built


def stream_graphs(path: Path, only: Container[str] | None = None) -> Iterator[tuple[str, Graph]]:
    """The (image id, graph) pairs of a store or a GQA file: all, or those whose id is in `only`."""
    return (entry[:2] for entry in stream_entries(path, only))


def stream_sources(
    path: Path, only: Container[str] | None = None
) -> Iterator[tuple[str, Graph | Regions]]:
    """Likewise, but with what to put questions to: a photo's regions, where it has them."""
    return ((key, regions or graph) for key, graph, regions in stream_entries(path, only))


def stream_entries(path: Path, only: Container[str] | None = None) -> Iterator[Entry]:
    if not is_store(path):
        return (Entry(*pair) for pair in gqa.read_graphs(path, only))
    store = GraphStore(path)
    return (
        Entry(key, store[key], store.sighting(key)) for key in store if only is None or key in only
    )


def write_store(path: str | Path, entries: Iterable[Entry | tuple[str, Graph]]) -> int:
    """Stream graphs into a new store, and count them. The file appears only once it is whole."""
    check_output(path, STORE)
    ids, nodes, edges = Vocabulary(), Vocabulary(), Vocabulary()
    with (
        replacing(Path(path)) as partial,
        PatientFile(partial, "w+") as raw,
        h5py.File(raw, "w") as file,
    ):
        graphs, photos = (ColumnWriter(file.create_group(name)) for name in _GROUPS)
        for row, (image_id, graph, regions) in enumerate(Entry(*entry) for entry in entries):
            if ids.add(image_id) != row:
                raise InputError(f"image {image_id} has two graphs")
            # Regions hold the same embeddings at half the size.
            graphs.append(
                _to_record(replace(graph, features=None) if regions else graph, nodes, edges)
            )
            photos.append(regions.to_arrays() if regions else {})
            raw.check()
        graphs.finish()
        photos.finish()
        for name, texts in {"ids": ids, "node_labels": nodes, "edge_labels": edges}.items():
            file.create_dataset(name, data=texts.labels, dtype=h5py.string_dtype())
        file.attrs.update(kind=_KIND, format_version=FORMAT_VERSION)
    return len(ids)


class _Opened(NamedTuple):
    process: int
    raw: BinaryIO
    file: h5py.File
    columns: dict[str, ColumnReader]


class GraphStore(Mapping[str, Graph]):
    """Read-only. It may be handed to worker processes, which each open the file for themselves."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._opened: _Opened | None = None
        self._identity: tuple | None = None
        with self._naming_faults():
            file = self._open().file
            if file.attrs.get("kind") != _KIND:
                raise InputError(f"{path}: not a {_KIND}")
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path}: format version {version} needs a newer release; "
                    f"this one reads up to {FORMAT_VERSION}"
                )
            self._ids, self._nodes, self._edges = (
                Vocabulary(file[name].asstr()[:]) for name in ("ids", "node_labels", "edge_labels")
            )

    def __getitem__(self, image_id: str) -> Graph:
        row = self._ids.ids[image_id]
        with self._naming_faults():
            return _from_record(self._columns("graphs")[row], self._nodes, self._edges)

    def sighting(self, image_id: str) -> Regions | None:
        row = self._ids.ids[image_id]
        with self._naming_faults():
            if not (arrays := self._columns("sightings")[row]):
                return None
            return Regions.from_arrays(arrays)

    @property
    def has_photos(self) -> bool:
        with self._naming_faults():
            return bool(len(self._open().file.get("sightings", ())))

    def __contains__(self, image_id: object) -> bool:
        return image_id in self._ids.ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": None}

    def _columns(self, group: str) -> ColumnReader:
        opened = self._open()
        if group not in opened.columns:
            opened.columns[group] = ColumnReader(opened.file.get(group, {}))
        return opened.columns[group]

    def _open(self) -> _Opened:
        """The very file whose ids were read, though another may since have taken its name."""
        if self._opened is None or self._opened.process != os.getpid():
            # Through Python's file, HDF5 takes no lock, and clashes with no other reader.
            raw = self.path.open("rb", buffering=0)
            weakref.finalize(self, raw.close)
            self._opened = _Opened(os.getpid(), raw, h5py.File(raw, "r"), {})
        status = os.fstat(self._opened.raw.fileno())
        identity = status.st_size, status.st_mtime_ns
        if identity != (self._identity or identity):
            raise InputError(f"{self.path} has changed since it was opened; open it again")
        self._identity = identity
        return self._opened

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError) as error:
            number = getattr(error, "errno", None)
            cause = os.strerror(number) if number else f"not a readable {_KIND} ({error})"
            raise InputError(f"{self.path}: {cause}") from error


def _to_record(graph: Graph, nodes: Vocabulary, edges: Vocabulary) -> dict[str, np.ndarray]:
    record = {
        "node_label": _relabel(graph.node_label, graph.node_vocabulary, nodes),
        "edge_type": _relabel(graph.edge_type, graph.edge_vocabulary, edges),
        "edge_index": graph.edge_index.astype(np.int32),
    }
    for name in _NUMBERS:
        if (array := getattr(graph, name)) is not None:
            record[name] = array.astype(np.float32)
    if graph.canvas is not None:
        record["canvas"] = np.array(graph.canvas, dtype=np.float64)
    if graph.node_keys is not None:
        record["node_keys"] = np.frombuffer(json.dumps(graph.node_keys.tolist()).encode(), np.uint8)
    return record


def _from_record(record: dict[str, np.ndarray], nodes: Vocabulary, edges: Vocabulary) -> Graph:
    fields: dict[str, Any] = record | {name: record[name].astype(np.int64) for name in _IDS}
    if "canvas" in record:
        fields["canvas"] = tuple(record["canvas"].tolist())
    if "node_keys" in record:
        fields["node_keys"] = np.array(json.loads(record["node_keys"].tobytes()), dtype=object)
    return Graph(nodes, edges, **fields)


def _relabel(ids: np.ndarray, old: Vocabulary, new: Vocabulary) -> np.ndarray:
    renumbered = [
        NO_LABEL if id_ == NO_LABEL else new.add(old[id_]) for id_ in ids.ravel().tolist()
    ]
    return np.array(renumbered, dtype=np.int32).reshape(ids.shape)
