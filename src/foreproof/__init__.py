"""Turn a file of time series into a forecast, together with the evidence for it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foreproof.api import compare, load, run, score
    from foreproof.core.errors import FitError, InputError
    from foreproof.core.quantiles import QUANTILE_LEVELS
    from foreproof.models.base import Forecast, Future, History, Model
    from foreproof.models.forecaster import ForecastBatch, Forecaster, ModelArtifact, PanelBatch
    from foreproof.result import Result

    __version__: str

__all__ = [
    "QUANTILE_LEVELS",
    "FitError",
    "Forecast",
    "ForecastBatch",
    "Forecaster",
    "Future",
    "History",
    "InputError",
    "Model",
    "ModelArtifact",
    "PanelBatch",
    "Result",
    "compare",
    "load",
    "run",
    "score",
]

_NAMES_BY_MODULE = {
    "api": ("compare", "load", "run", "score"),
    "core.errors": ("FitError", "InputError"),
    "core.quantiles": ("QUANTILE_LEVELS",),
    "models.base": ("Forecast", "Future", "History", "Model"),
    "models.forecaster": ("ForecastBatch", "Forecaster", "ModelArtifact", "PanelBatch"),
    "result": ("Result",),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name == "__version__":
        return import_module("importlib.metadata").version("foreproof")
    for module_name, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"foreproof.{module_name}"), name)
    raise AttributeError(f"module 'foreproof' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "__version__"})
