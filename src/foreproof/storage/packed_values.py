"""Split a value into its pickled structure and its arrays' raw bytes. Only those bytes go to disk."""

import io
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

PackedValue = tuple[bytes, list[np.ndarray]]  # the pickled structure, and the raw bytes of its arrays


class _ArrayPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Only a contiguous array's data can be kept out of the pickle."""
        if isinstance(value, np.ndarray) and not (value.flags.c_contiguous and value.flags.writeable):
            return np.array(value, order="C").__reduce_ex__(5)
        return NotImplemented


def pack_value(value: Any) -> PackedValue:
    structure, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
    _ArrayPickler(structure, protocol=5, buffer_callback=buffers.append).dump(value)
    return structure.getvalue(), [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]


def unpack_value(structure: bytes, buffers: Sequence[np.ndarray]) -> Any:
    """The result's arrays are views of `buffers`."""
    return pickle.loads(structure, buffers=buffers)


@dataclass(frozen=True)
class SpilledValue:
    """The part of a value that stays in memory while its arrays are in a file."""

    structure: bytes
    offset: int
    buffer_sizes: list[int]

    @classmethod
    def append_to(cls, file: IO[bytes], value: Any) -> SpilledValue:
        (structure, buffers), offset = pack_value(value), file.seek(0, io.SEEK_END)
        file.writelines(buffer.data for buffer in buffers)
        return cls(structure, offset, [len(buffer) for buffer in buffers])

    def read_from(self, file: IO[bytes]) -> Any:
        file.seek(self.offset)
        return unpack_value(
            self.structure, [np.fromfile(file, np.uint8, byte_count) for byte_count in self.buffer_sizes]
        )
