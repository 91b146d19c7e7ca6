"""The schema of params.yaml, and the forecast that it specifies."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, cast

from pydantic import Field, PositiveInt, ValidationError, model_validator

from foreproof.backtest.settings import BacktestSettings, ReuseSettings
from foreproof.config.model_specs import build_model_spec
from foreproof.config.validation_errors import describe_validation_error
from foreproof.core.errors import InputError
from foreproof.core.model_names import BEST, CHOSEN, ENSEMBLE, NAIVE, RECONCILED, UNRECONCILED
from foreproof.core.series import PanelMetadata
from foreproof.core.settings import Identifier, Settings
from foreproof.diagnostics.settings import EvidenceSettings
from foreproof.forecasting.settings import ForecastSettings
from foreproof.forecasting.spec import ForecastSpec, ModelSpec
from foreproof.ingest.settings import DatasetSettings
from foreproof.models.forecaster import Forecaster
from foreproof.models.naive import Naive
from foreproof.preprocessing.effects import EffectSettings
from foreproof.preprocessing.imputation import ImputeSettings
from foreproof.preprocessing.transform import TransformSettings
from foreproof.report.settings import ReportSettings
from foreproof.scoring.metrics import expand_metric_names
from foreproof.totals.settings import HierarchySettings


class Config(Settings):
    dataset: DatasetSettings = Field(default_factory=DatasetSettings)
    impute: ImputeSettings = ImputeSettings()
    transform: TransformSettings = TransformSettings()
    effects: EffectSettings = EffectSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    models: dict[Identifier, dict[str, Any]] = Field(min_length=1)
    backtest: BacktestSettings = BacktestSettings()
    forecast: ForecastSettings = ForecastSettings()
    hierarchy: HierarchySettings = HierarchySettings()
    report: ReportSettings = ReportSettings()
    # Execution settings: they affect no result, so no stage depends on them.
    workers: PositiveInt | None = None
    engine: Literal["local", "dask"] = "local"
    scheduler: str | None = None
    reuse: ReuseSettings = ReuseSettings()
    conf_digest: str | None = None

    @model_validator(mode="after")
    def _check_consistency(self) -> Config:
        if reserved_names := {"auto", BEST, CHOSEN, ENSEMBLE, RECONCILED, UNRECONCILED} & set(self.models):
            raise ValueError(f"models.{reserved_names.pop()}: the name is reserved, so rename the model")
        valid_model_names = ["auto", BEST, ENSEMBLE, *self.build_model_specs()]
        if self.forecast.model not in valid_model_names:
            raise ValueError(
                f"forecast.model={self.forecast.model} is not one of {', '.join(valid_model_names)}"
            )
        if self.forecast.model == BEST and not self.backtest.schemes:
            raise ValueError("forecast.model=best requires a backtest, so remove backtest=none")
        if self.engine == "dask" and not self.scheduler:
            raise ValueError("engine=dask requires scheduler=ADDRESS, such as scheduler=tcp://127.0.0.1:8786")
        if unknown_names := set(self.effects.known or ()) - set(self.dataset.regressors):
            raise ValueError(f"effects.known names {min(unknown_names)}, which is not in dataset.regressors")
        if self.transform.power is not None and self.transform.scale != "boxcox":
            raise ValueError("transform.power requires transform.scale=boxcox")
        selection_metrics = [scheme.best for scheme in self.backtest.schemes.values() if scheme.best]
        if self.hierarchy.levels and selection_metrics:
            raise ValueError(
                "hierarchy.levels requires windows that all series share, so no scheme may set `best`"
            )
        if self.hierarchy.levels and self.dataset.as_of:
            raise ValueError(
                "hierarchy.levels cannot sum vintages. Unset dataset.as_of, and pass only the latest vintage"
            )
        expand_metric_names(
            (*self.backtest.metrics, self.forecast.metric, *selection_metrics), self.forecast.levels
        )
        return self

    def build_model_specs(self) -> dict[str, ModelSpec]:
        """Return the listed models, and then the naive baseline if it is not among them."""
        specs = {
            name: build_model_spec(name, entry, self.transform, name == self.forecast.model)
            for name, entry in self.models.items()
        }
        level_transform = self.transform.model_copy(update={"trend": "none"})
        specs.setdefault(NAIVE, ModelSpec(NAIVE, Naive(), level_transform, is_listed=False))
        return specs

    def compute_checkpoint_digests(self) -> dict[str, str]:
        """Return the digest of each pretrained model's weights. Raise InputError if they are unavailable."""
        return {
            name: cast(Forecaster, spec.model).compute_checkpoint_digest()
            for name, spec in self.build_model_specs().items()
            if spec.is_pretrained
        }

    def build_forecast_spec(self, metadata: PanelMetadata) -> ForecastSpec:
        has_holidays = bool(self.dataset.country or self.effects.periods)
        preprocessing_settings = (
            self.impute,
            self.transform.resolve_context(metadata.calendar, has_holidays),
            self.effects,
        )
        models = {
            name: replace(model, transform=model.transform.resolve_context(metadata.calendar, has_holidays))
            for name, model in self.build_model_specs().items()
        }
        return ForecastSpec(
            metadata.calendar,
            models,
            *preprocessing_settings,
            metadata.regressors,
            self.dataset.country,
        )


def validate_settings(params: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(params)
    except ValidationError as error:
        raise InputError(f"Invalid settings: {describe_validation_error(error)}") from None
