"""A cutoff, and the training rows of one series at it."""

import hashlib
from dataclasses import dataclass, field, replace

from foreproof.core.regular_series import RegularSeries


@dataclass(frozen=True)
class EvaluationWindow:
    """Train on ticks up to `cutoff`, and forecast `horizon` ticks. The last cutoff is the data's end."""

    cutoff: int
    horizon: int
    max_training_length: int | None = None  # of a sliding window
    is_final: bool = field(default=False, kw_only=True)  # reads the latest vintage, whatever its cutoff


@dataclass(slots=True)
class TrainingSeries:
    """All that a forecast of one series may read. `rows.y` ends at the last observation up to the cutoff."""

    id: str
    keys: dict[str, str | None]
    rows: RegularSeries
    window: EvaluationWindow

    @property
    def origin(self) -> int:
        """The tick that precedes step 1. It is before the cutoff if the latest values are missing."""
        return self.rows.start + len(self.rows.y) - 1

    @property
    def step_count(self) -> int:
        return self.window.cutoff + self.window.horizon - self.origin

    def compute_digest(self) -> bytes:
        header = repr((self.keys, self.rows.start, len(self.rows.y), self.step_count, self.window.horizon))
        return hashlib.sha256(
            header.encode() + self.rows.y.tobytes() + self.rows.regressors.tobytes()
        ).digest()

    def copy(self) -> TrainingSeries:
        """Return a copy whose values do not keep the whole batch in memory."""
        return replace(self, rows=replace(self.rows, y=self.rows.y.copy()))
