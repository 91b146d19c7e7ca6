"""The error, trend and season types that identify a member of the ETS family."""

from functools import cache
from operator import itemgetter
from typing import Literal, NamedTuple

from foreproof.models.base import Structure

ComponentType = Literal["none", "additive", "multiplicative"]
COMPONENT_CODES = {"none": 0, "additive": 1, "multiplicative": 2}  # as in kernels/ets.py
_get_required_fields = itemgetter("error", "trend", "damped", "season", "period")


class EtsForm(NamedTuple):
    error: ComponentType
    trend: ComponentType
    damped: bool
    season: ComponentType
    period: int  # 1 when there is no season
    restrained: bool = False  # beta is at most `ets_layout.MAX_RESTRAINED_BETA_RATIO` times alpha

    @classmethod
    def from_structure(cls, structure: Structure) -> EtsForm:
        return cls._make((*_get_required_fields(structure), structure.get("restrained", False)))

    @cache  # noqa: B019 - there are few forms
    def __str__(self) -> str:
        error, trend, season = (component[0].upper() for component in (self.error, self.trend, self.season))
        return f"ETS({error},{trend}{'d' * self.damped},{season})" + f"[{self.period}]" * (self.period > 1)

    @property
    def component_codes(self) -> tuple[int, int, int]:
        return COMPONENT_CODES[self.error], COMPONENT_CODES[self.trend], COMPONENT_CODES[self.season]

    @property
    def has_multiplicative_component(self) -> bool:
        return "multiplicative" in self

    @property
    def parameter_count(self) -> int:
        """The number of smoothing parameters and free initial states, plus one for the variance."""
        return 3 + 2 * (self.trend != "none") + self.damped + self.period * (self.season != "none")

    @property
    def min_length(self) -> int:
        """The minimum length of a history that the form can be fitted to."""
        return max(self.parameter_count - 1, 2 * self.period)
