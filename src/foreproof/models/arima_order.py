"""The orders of a seasonal ARIMA model."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from foreproof.core.arrays import Floats
from foreproof.core.errors import FitError
from foreproof.models.base import Structure


class ArimaOrder(NamedTuple):
    p: int
    d: int
    q: int
    P: int = 0
    D: int = 0
    Q: int = 0
    period: int = 1
    constant: bool = False

    @classmethod
    def from_structure(cls, structure: Structure) -> ArimaOrder:
        return cls(**{name: structure[name] for name in cls._fields if name in structure})

    def __str__(self) -> str:
        season = f"({self.P},{self.D},{self.Q})[{self.period}]" if self.P or self.D or self.Q else ""
        constant = (" with drift" if self.differencing_degree else " with mean") if self.constant else ""
        return f"ARIMA({self.p},{self.d},{self.q}){season}{constant}"

    @property
    def arma_orders(self) -> tuple[int, int, int, int, int]:
        return self.p, self.q, self.P, self.Q, self.period

    @property
    def differencing_orders(self) -> tuple[int, int, int]:
        return self.d, self.D, self.period

    @property
    def term_count(self) -> int:
        return self.p + self.q + self.P + self.Q

    @property
    def differencing_degree(self) -> int:
        """The number of leading values that differencing removes."""
        return self.d + self.D * self.period

    @property
    def block_sizes(self) -> tuple[int, int, int, int, int]:
        """The number of parameters in each block: AR, MA, seasonal AR, seasonal MA and the constant."""
        return self.p, self.q, self.P, self.Q, int(self.constant)

    @property
    def coefficient_names(self) -> list[str]:
        blocks = zip(("ar", "ma", "sar", "sma"), self.block_sizes, strict=False)
        return [f"{prefix}{lag + 1}" for prefix, block_size in blocks for lag in range(block_size)]

    def pack_parameters(self, blocks: Sequence[list[float]]) -> Floats:
        """Concatenate the five `blocks`, each truncated or zero-padded to its size."""
        values: list[float] = []
        for block, block_size in zip(blocks, self.block_sizes, strict=True):
            values += block[:block_size] + [0.0] * (block_size - len(block))
        return np.array(values)

    def unpack_parameters(self, values: Floats) -> list[list[float]]:
        value_list = values.tolist()
        return [value_list[start:stop] for start, stop in pairwise(accumulate(self.block_sizes, initial=0))]

    def check_length(self, length: int, min_differenced_length: int) -> None:
        if length < (min_length := self.differencing_degree + min_differenced_length):
            raise FitError(f"too short for {self}, which needs {min_length} values and has {length}")
