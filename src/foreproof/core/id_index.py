"""A lookup of many series ids that holds no Python object for each."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreproof.core.arrays import Ints


class IdIndex:
    """Distinct ids in their given order. A lookup costs as much as the sorted range that its ids span."""

    def __init__(self, ids: pa.Array | Sequence[str]) -> None:
        self.ids: pa.Array = _convert_ids(ids)
        self._order = pc.sort_indices(self.ids).to_numpy().astype(np.int64)
        self._sorted_ids = self.ids.take(self._order)

    @classmethod
    def from_chunks(cls, chunks: Iterable[pa.Array]) -> IdIndex:
        return cls(pa.chunked_array(list(chunks), pa.string()).combine_chunks())

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> str:
        return self.ids[index].as_py()

    def __contains__(self, series_id: str) -> bool:
        return self.find_index(series_id) >= 0

    def find_index(self, series_id: str) -> int:
        """Return the index of `series_id`, or -1 if it is absent."""
        rank = bisect_left(self._sorted_ids, series_id, key=pa.StringScalar.as_py)
        is_found = rank < len(self) and self._sorted_ids[rank].as_py() == series_id
        return int(self._order[rank]) if is_found else -1

    def find_indices(self, ids: pa.Array | Sequence[str]) -> Ints:
        """Return the index of each of `ids`, or -1 if it is absent."""
        if not len(ids := _convert_ids(ids)):
            return np.empty(0, np.int64)
        id_range = pc.min_max(ids).as_py()
        start_rank = bisect_left(self._sorted_ids, id_range["min"], key=pa.StringScalar.as_py)
        stop_rank = bisect_right(self._sorted_ids, id_range["max"], start_rank, key=pa.StringScalar.as_py)
        offsets = pc.index_in(ids, self._sorted_ids[start_rank:stop_rank]).fill_null(-1).to_numpy()
        return np.append(self._order[start_rank:stop_rank], -1)[offsets]


def _convert_ids(ids: pa.Array | Sequence[str]) -> pa.Array:
    return ids if isinstance(ids, pa.Array) else pa.array(ids, pa.string())
