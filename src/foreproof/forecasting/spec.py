"""Everything that a base forecast depends on, apart from the training rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from foreproof.core.calendar import Calendar
from foreproof.models.base import Model
from foreproof.models.forecaster import Forecaster
from foreproof.preprocessing.effects import EffectSettings
from foreproof.preprocessing.imputation import ImputeSettings
from foreproof.preprocessing.transform import TransformSettings

DEFAULT_VARIANT = "default"  # the name of the shared transform


@dataclass(frozen=True)
class ModelSpec:
    """One entry of the `models` setting."""

    name: str
    model: Model | Forecaster
    transform: TransformSettings
    is_optional: bool = False  # run it only on the series that it is applicable to
    is_listed: bool = True  # false for the naive baseline if `models` omits it

    @cached_property
    def series_model(self) -> Model:
        """`model`, for callers that have excluded a `Forecaster`."""
        return cast(Model, self.model)

    @cached_property
    def is_builtin(self) -> bool:
        return type(self.model).__module__.startswith("foreproof.")

    @cached_property
    def is_baseline(self) -> bool:
        return isinstance(self.model, Model) and self.model.baseline

    @cached_property
    def is_pretrained(self) -> bool:
        return isinstance(self.model, Forecaster) and self.model.is_pretrained

    @cached_property
    def is_panel_model(self) -> bool:
        return isinstance(self.model, Forecaster) and self.model.dependency_scope == "panel"


@dataclass(frozen=True)
class ForecastSpec:
    calendar: Calendar
    models: dict[str, ModelSpec]
    imputation: ImputeSettings = ImputeSettings()
    transform: TransformSettings = TransformSettings()
    effects: EffectSettings = field(default_factory=EffectSettings)
    regressors: tuple[str, ...] = ()
    country: str | None = None

    @cached_property
    def transforms(self) -> dict[str, TransformSettings]:
        """Each distinct transform by its variant name, which is that of the first model that uses it."""
        variants = {self.transform: DEFAULT_VARIANT}
        for name, model in self.models.items():
            variants.setdefault(model.transform, f"models.{name}")
        return {variant: settings for settings, variant in variants.items()}

    @cached_property
    def model_variants(self) -> dict[str, str]:
        """The name of each model's transform."""
        variants = {settings: variant for variant, settings in self.transforms.items()}
        return {name: variants[model.transform] for name, model in self.models.items()}

    @cached_property
    def has_only_baselines(self) -> bool:
        return all(model.is_baseline for model in self.models.values())

    def get_series_models(self) -> list[ModelSpec]:
        """Return the listed single-series models, whose structures and parameters the stages store."""
        return [spec for spec in self.models.values() if spec.is_listed and isinstance(spec.model, Model)]
