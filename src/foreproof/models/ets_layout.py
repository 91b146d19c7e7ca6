"""How an ETS form's named parameters map to the kernels' parameter vector. Each layout is computed once."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.kernels.ets import BETA, GAMMA, PHI, SEASON, SLOPE, ComponentCodes
from foreproof.models.ets_form import EtsForm

MAX_RESTRAINED_BETA_RATIO = 0.1  # the upper bound of beta / alpha in a restrained form


@dataclass(frozen=True, slots=True)
class VectorLayout:
    codes: ComponentCodes
    lower: Floats  # equal to `upper` for a parameter that the form does not use
    upper: Floats
    indices: Ints  # of the parameters that the form uses
    names: tuple[str, ...]  # as stored: those of `indices`, then sigma and origin
    parameter_count: int

    @property
    def sigma_name(self) -> str:
        return self.names[-2]

    @property
    def origin_name(self) -> str:
        return self.names[-1]


@cache
def get_vector_layout(form: EtsForm, is_prefixed: bool = False) -> VectorLayout:
    """With `is_prefixed`, the form's label precedes each name, as for the `others` of an average."""
    lower, upper = np.full(SEASON + form.period, -np.inf), np.full(SEASON + form.period, np.inf)
    lower[:PHI], upper[:PHI] = 1e-4, 0.9999
    lower[PHI], upper[PHI] = (0.8, 0.98) if form.damped else (1, 1)
    if form.restrained:
        upper[BETA] = MAX_RESTRAINED_BETA_RATIO
    if form.trend == "none":
        lower[[BETA, SLOPE]] = upper[[BETA, SLOPE]] = 0
    if form.season == "none":
        lower[GAMMA] = upper[GAMMA] = 0
    vector_names = ["alpha", "beta", "gamma", "phi", "level", "slope"]
    vector_names += [f"season{phase + 1}" for phase in range(form.period) if form.season != "none"]
    indices = np.flatnonzero((lower < upper)[: len(vector_names)])
    used_names = *(vector_names[index] for index in indices), "sigma", "origin"
    names = tuple(f"{form} {name}" if is_prefixed else name for name in used_names)
    return VectorLayout(form.component_codes, lower, upper, indices, names, form.parameter_count)


@cache
def stack_layouts(forms: tuple[EtsForm, ...]) -> tuple[Ints, Floats]:
    """Return the arguments `form_codes` and `bounds` of the kernel `optimise_forms`."""
    form_codes = np.array([(*form.component_codes, form.period, form.restrained) for form in forms])
    bounds = np.zeros((len(forms), 2, SEASON + max(form.period for form in forms)))
    for form_bounds, layout in zip(bounds, map(get_vector_layout, forms), strict=True):
        form_bounds[:, : len(layout.lower)] = layout.lower, layout.upper
    return form_codes, bounds
