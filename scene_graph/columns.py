"""Records of named arrays in an HDF5 group: appended in bulk, and read one at a time.

Each name has a flat dataset `values` of every record's array, end to end, and `shapes`, which is
[records, dimensions] and -1 for a record that lacks the array.
"""

from collections import defaultdict
from collections.abc import Mapping

import h5py
import numpy as np

Record = Mapping[str, np.ndarray]
_CHUNK_VALUES = 4096  # a read fetches and checks whole chunks
_BUFFER_BYTES = 8 << 20


class ColumnWriter:
    def __init__(self, group: h5py.Group) -> None:
        self._group = group
        self._shapes: dict[str, dict[int, tuple[int, ...]]] = defaultdict(dict)
        self._buffer: dict[str, list[np.ndarray]] = defaultdict(list)
        self._records = self._buffered = 0

    def append(self, record: Record) -> None:
        for name, array in record.items():
            self._shapes[name][self._records] = array.shape
            self._buffer[name].append(array.ravel())
            self._buffered += array.nbytes
        self._records += 1
        if self._buffered > _BUFFER_BYTES:
            self._flush()

    def finish(self) -> None:
        self._flush()
        for name, shapes in self._shapes.items():
            table = np.full((self._records, len(next(iter(shapes.values())))), -1, dtype=np.int32)
            table[list(shapes)] = list(shapes.values())
            self._group[name].create_dataset("shapes", data=table, fletcher32=True)

    def _flush(self) -> None:
        for name, arrays in self._buffer.items():
            values = np.concatenate(arrays)
            if name not in self._group:
                self._group.create_group(name).create_dataset(
                    "values", (0,), values.dtype,
                    maxshape=(None,), chunks=(_CHUNK_VALUES,), fletcher32=True,
                )  # fmt: skip
            dataset = self._group[name]["values"]
            dataset.resize((len(dataset) + len(values),))
            dataset[len(dataset) - len(values) :] = values
        self._buffer.clear()
        self._buffered = 0


class ColumnReader:
    def __init__(self, group: h5py.Group) -> None:
        self._columns = {}
        for name, column in group.items():
            shapes = column["shapes"][:].astype(np.int64)
            starts = np.append(0, shapes.clip(0).prod(axis=1).cumsum())
            self._columns[name] = column["values"], shapes, starts

    def __getitem__(self, row: int) -> dict[str, np.ndarray]:
        return {
            name: values[int(starts[row]) : int(starts[row + 1])].reshape(shapes[row])
            for name, (values, shapes, starts) in self._columns.items()
            if shapes[row, 0] >= 0
        }
