"""The schema of each table that the stages after ingest store. docs/tables.md describes the columns."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from foreproof.core.calendar import Calendar
from foreproof.core.model_names import CHOSEN
from foreproof.core.regular_series import get_tick_type

_TEXT, _FLOAT, _INTEGER, _BOOLEAN = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_ID = {"id": _TEXT}
_ID_AND_MODEL = {"id": _TEXT, "model": _TEXT}
RowsByTable = dict[str, list[tuple[Any, ...]]]


def _build_float_fields(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, _FLOAT)


def build_table(rows: Sequence[Sequence[Any]], schema: pa.Schema) -> pa.Table:
    """Build a table from row tuples. NaN becomes null."""
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    arrays = [
        pa.array(values, field.type, from_pandas=True) for values, field in zip(columns, schema, strict=True)
    ]
    return pa.table(arrays, schema=schema)


def get_bound_names(levels: Iterable[float]) -> list[str]:
    return [f"{side}_{level:g}" for level in levels for side in ("lo", "hi")]


def get_quantile_names(probabilities: Iterable[float]) -> list[str]:
    return [f"q_{probability:g}" for probability in probabilities]


def get_imputed_schema(regressor_names: Iterable[str]) -> pa.Schema:
    regressors = _build_float_fields(*(f"regressor {name}" for name in regressor_names))
    return pa.schema(_ID | {"tick": _INTEGER, "y": _FLOAT, "observed": _BOOLEAN} | regressors)


TRANSFORMS = pa.schema(
    _ID
    | {"variant": _TEXT}
    | _build_float_fields("power", "shift", "unit", "intercept", "slope")
    | {"origin": _INTEGER, "hold": _INTEGER, "seasons": pa.list_(_FLOAT), "effects": _TEXT}
)
TRANSFORMED = pa.schema(_ID | {"variant": _TEXT, "tick": _INTEGER, "y": _FLOAT})
STRUCTURES = pa.schema(_ID_AND_MODEL | {"label": _TEXT, "structure": _TEXT, "member": _BOOLEAN})
PARAMETERS = pa.schema(_ID_AND_MODEL | {"name": _TEXT, "value": _FLOAT})
WEIGHTS = pa.schema(_ID_AND_MODEL | {"weight": _FLOAT})
ARTIFACTS = pa.schema({"model": _TEXT, "digest": _TEXT, "name": _TEXT, "content": pa.large_binary()})


def get_identify_schemas(calendar: Calendar) -> dict[str, pa.Schema]:
    key_fields = _ID | {"differences": _INTEGER}
    return {
        "structures": STRUCTURES,
        "candidates": pa.schema(_ID_AND_MODEL | {"candidate": _TEXT, "criterion": _TEXT, "value": _FLOAT}),
        "tests": pa.schema(
            key_fields
            | {"test": _TEXT}
            | _build_float_fields("statistic", "p_value")
            | {"stationary": _BOOLEAN}
        ),
        "correlograms": pa.schema(
            key_fields | {"lag": _INTEGER} | _build_float_fields("acf", "pacf", "bound")
        ),
        "decompositions": pa.schema(
            _ID
            | {"method": _TEXT, "time": get_tick_type(calendar)}
            | _build_float_fields("y", "trend", "seasonal", "remainder")
        ),
    }


def get_fit_schemas(calendar: Calendar) -> dict[str, pa.Schema]:
    return {
        "parameters": PARAMETERS,
        "coefficients": PARAMETERS.append(pa.field("standard_error", _FLOAT)),
        "statistics": pa.schema(
            _ID_AND_MODEL
            | {"label": _TEXT}
            | _build_float_fields("log_likelihood", "aic", "aicc", "bic", "ljung_box")
            | {"ljung_box_lags": _INTEGER, "ljung_box_p": _FLOAT}
        ),
        "residuals": pa.schema(
            _ID_AND_MODEL | {"time": get_tick_type(calendar)} | _build_float_fields("y", "fitted", "residual")
        ),
    }


def get_backtest_schema(calendar: Calendar, levels: Iterable[float]) -> pa.Schema:
    return pa.schema(
        _ID_AND_MODEL
        | {"scheme": _TEXT, "cutoff": calendar.time_type, "time": calendar.time_type, "step": _INTEGER}
        | _build_float_fields("y", "point", *get_bound_names(levels))
        | {CHOSEN: _BOOLEAN, "mean": _FLOAT}
    )


def get_components_schema(calendar: Calendar) -> pa.Schema:
    return pa.schema(_ID | {"time": calendar.time_type, "component": _TEXT, "value": _FLOAT})


def get_windows_schema(calendar: Calendar) -> pa.Schema:
    time_fields = dict.fromkeys(("start", "cutoff", "end"), calendar.time_type)
    return pa.schema(_ID | {"scheme": _TEXT} | time_fields | {"scale": _FLOAT})


def get_scores_schema(metric_names: Iterable[str]) -> pa.Schema:
    return pa.schema(
        _ID | {"scheme": _TEXT, "model": _TEXT, "windows": _INTEGER} | _build_float_fields(*metric_names)
    )


def get_lessons_schema(parameter_sizes: dict[str, int]) -> pa.Schema:
    """`parameter_sizes` has the number of values that each postprocessor parameter has in a row."""
    parameter_fields = {
        name: _FLOAT if value_count == 1 else pa.list_(_FLOAT, value_count)
        for name, value_count in parameter_sizes.items()
    }
    return pa.schema(_ID_AND_MODEL | parameter_fields)


EMPTY_LESSONS = get_lessons_schema({"loss": 1, "widen": 1})  # with no backtest


def get_forecast_schema(
    calendar: Calendar, levels: Iterable[float], probabilities: Iterable[float], key_columns: Iterable[str]
) -> pa.Schema:
    """Columns that format 1 lacks come last, so that a program that reads the CSV by position still works."""
    return pa.schema(
        _ID
        | {"time": calendar.time_type, "step": _INTEGER, "model": _TEXT}
        | _build_float_fields("point", "mean", *get_bound_names(levels), *get_quantile_names(probabilities))
        | {"cutoff": calendar.time_type}
        | dict.fromkeys(key_columns, _TEXT)
    )


def get_aggregations_schema(
    calendar: Calendar, levels: Iterable[float], probabilities: Iterable[float], key_columns: Iterable[str]
) -> pa.Schema:
    """A key column that has one of this table's own names gets the prefix `key_`."""
    fields = {
        "name": _TEXT,
        "id": _TEXT,
        "start": calendar.time_type,
        "end": calendar.time_type,
    } | _build_float_fields("point", "mean", *get_bound_names(levels), *get_quantile_names(probabilities))
    return pa.schema([*fields.items(), *(("key_" * (name in fields) + name, _TEXT) for name in key_columns)])


def get_level_scores_schema(metric_names: Iterable[str]) -> pa.Schema:
    key_fields = dict.fromkeys(("scheme", "level", "model"), _TEXT) | {
        "series": _INTEGER,
        "windows": _INTEGER,
    }
    return pa.schema(key_fields | _build_float_fields(*metric_names))


JOINT_ERRORS = pa.schema(_ID | {"cutoff": _INTEGER, "growth": _FLOAT, "scores": pa.list_(_FLOAT)})
