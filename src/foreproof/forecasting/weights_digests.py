"""The digests of pretrained weights, which a run stores instead of the weights."""

from collections.abc import Mapping
from typing import cast

from foreproof.core.errors import InputError
from foreproof.forecasting.spec import ForecastSpec
from foreproof.models.forecaster import Forecaster


def compute_weights_digests(spec: ForecastSpec) -> dict[str, str]:
    return {
        name: cast(Forecaster, model.model).compute_weights_digest()
        for name, model in spec.models.items()
        if model.is_pretrained
    }


def check_weights_digests(spec: ForecastSpec, stored_digests: Mapping[str, str]) -> None:
    """Raise InputError for other weights, to which the stored ensemble and calibration would not apply."""
    for name, digest in compute_weights_digests(spec).items():
        if digest != stored_digests.get(name):
            raise InputError(
                f"The weights of {name} differ from those that this run used. Restore the files of "
                f"models.{name}.checkpoint, or repeat the run."
            )
