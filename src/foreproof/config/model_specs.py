"""Build a model from its entry in the `models` setting."""

import pkgutil
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from foreproof.config.validation_errors import describe_validation_error
from foreproof.core.import_path import extend_import_path
from foreproof.core.settings import Settings
from foreproof.forecasting.spec import ModelSpec
from foreproof.models.base import Model
from foreproof.models.forecaster import Forecaster
from foreproof.preprocessing.transform import TransformSettings


class _CommonModelSettings(Settings):
    """The keys that every entry accepts in addition to the fields of its model class."""

    transform: TransformSettings
    optional: bool


def build_model_spec(
    name: str, entry: dict[str, Any], shared_transform: TransformSettings, is_requested: bool
) -> ModelSpec:
    """Validate `entry` and build its model. If `is_requested` by `forecast.model`, it is never optional."""
    fields = dict(entry)
    model_class = _resolve_model_class(name, fields.pop("_target_", None))
    transform_overrides = fields.pop("transform", None) or {}
    if transform_overrides and issubclass(model_class, Forecaster):
        raise ValueError(
            f"models.{name}.transform is not a setting: this model forecasts in the data's units"
        )
    transform = (
        dict(shared_transform) | transform_overrides
        if isinstance(transform_overrides, dict)
        else transform_overrides
    )
    auto_scale = fields.pop("auto_scale", "auto")  # what `transform.scale=auto` means for this entry
    if isinstance(transform, dict):
        scale = transform["scale"] or shared_transform.scale
        transform["scale"] = auto_scale if scale == "auto" else scale
    try:
        common_settings = _CommonModelSettings.model_validate(
            {"transform": transform, "optional": fields.pop("optional", False)}
        )
        return ModelSpec(
            name,
            model_class(**fields),
            common_settings.transform,
            common_settings.optional and not is_requested,
        )
    except ValidationError as error:
        raise ValueError(describe_validation_error(error, f"models.{name}.")) from None


def _resolve_model_class(name: str, target: str | None) -> type[Model | Forecaster]:
    """Import the class that `_target_` names. A user's module may be in the working directory."""
    if not isinstance(target, str):
        raise ValueError(f"models.{name} requires a _target_, such as foreproof.models.arima.Arima")
    try:
        with extend_import_path(Path.cwd()):
            model_class = pkgutil.resolve_name(target)
    except Exception as error:
        hint = "Move its module to the working directory, or install its package."
        raise ValueError(f"models.{name}._target_: cannot import {target} ({error}). {hint}") from None
    if (
        not (isinstance(model_class, type) and issubclass(model_class, Model | Forecaster))
        or model_class.__abstractmethods__
    ):
        raise ValueError(
            f"models.{name}._target_: {target} must be a foreproof Model with fit and forecast, "
            "or a Forecaster with forecast_batch"
        )
    return model_class
