"""Hold postprocessed results on disk, since reconciliation first needs every series' forecasts."""

from collections.abc import Iterator
from typing import IO

from foreproof.backtest.batch_runner import SchemeResult
from foreproof.storage.packed_values import SpilledValue


class SpillFile:
    """One scheme's results, a batch at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._values = file, list[SpilledValue]()

    def append_result(self, result: SchemeResult) -> None:
        self._values.append(SpilledValue.append_to(self._file, result))

    def iter_results(self) -> Iterator[SchemeResult]:
        return (value.read_from(self._file) for value in self._values)
