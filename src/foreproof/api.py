"""The functions of the Python API. `run` and `load` need no git or DVC."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foreproof.config.compose import convert_flags_to_settings
from foreproof.config.keywords import compose_keyword_settings
from foreproof.config.schema import validate_settings
from foreproof.config.stage_settings import read_recorded_params
from foreproof.core.errors import InputError
from foreproof.pipeline.notice_printer import NoticePrinter
from foreproof.pipeline.runner import run_to_forecast
from foreproof.project.locate import find_results
from foreproof.project.stored_results import require_results
from foreproof.result import Result

ColumnNames = str | Sequence[str] | None
PathArgument = str | os.PathLike[str]

# The outputs of the stages up to `forecast`. `Result.save` renders the report again.
_RESULT_PATTERNS = (
    "data/interim/**/*.parquet",
    "data/output/*.parquet",
    "data/output/*.csv",
    "metrics/*.json",
)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Mapping[str, Any]):
    """The `--json` document of `compare` or `score`. Its keys are also attributes, and it prints as text."""

    _document: dict[str, Any]
    _text: str
    _markdown: str

    def __getitem__(self, key: str) -> Any:
        return self._document[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._document)

    def __len__(self) -> int:
        return len(self._document)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._document:
            raise AttributeError(f"Evaluation has no attribute {name!r}")
        return self._document[name]

    def __repr__(self) -> str:
        return self._text

    def _repr_markdown_(self) -> str:
        return self._markdown


def run(
    frame_or_path: Any,
    *overrides: str,
    time: ColumnNames = None,
    target: ColumnNames = None,
    id: ColumnNames = None,
    horizon: int | None = None,
    regressors: ColumnNames = None,
    models: Any = None,
    settings: Mapping[str, Any] | None = None,
) -> Result:
    """Backtest and forecast a file, or a pandas, Polars or Arrow table. Invalid input raises `InputError`.

    `overrides` are Hydra strings, such as "backtest=none". `models` is a list of names, such as "ets", and of
    your own models; or a dictionary of models by name. `settings` has dotted keys or nested dictionaries.
    """
    if not all(isinstance(override, str) for override in overrides):
        raise InputError(
            'Pass each override as a separate string, as in run(data, "models=[ets]", "backtest=none"), '
            "or pass a dictionary as settings=."
        )
    path = _convert_to_path(frame_or_path)
    flag_settings = convert_flags_to_settings(time, target, id, horizon, regressors) | {
        "dataset.path": path and str(path)
    }
    params = compose_keyword_settings(overrides, models, settings or {}, flag_settings)
    config, result = validate_settings(params), Result(params, path and path.absolute())
    run_to_forecast(
        config,
        result._workspace,
        path or frame_or_path,
        NoticePrinter(1, "the result's .notices"),
        defers_outputs=True,
    )
    return result


def load(directory: PathArgument) -> Result:
    """Return a copy of the results in a run directory or a project, which a later run does not alter."""
    workspace = find_results(Path(directory).expanduser())
    require_results(workspace)
    result = Result(read_recorded_params(workspace), None, workspace.root.absolute())
    for source in (path for pattern in _RESULT_PATTERNS for path in workspace.root.glob(pattern)):
        destination = result._workspace.root / source.relative_to(workspace.root)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, destination)
    return result


def compare(
    base: Result | PathArgument,
    other: Result | PathArgument | None = None,
    *,
    model: str | None = None,
    scheme: str | None = None,
    metric: str | None = None,
) -> Evaluation:
    """Compare two backtests. Each is a result, a directory, a git revision or a DVC experiment."""
    from foreproof.comparison.data_alignment import align_data
    from foreproof.comparison.render import build_json_document, format_markdown, format_text
    from foreproof.comparison.runs import open_directory, open_run
    from foreproof.comparison.verdict import ComparisonOptions, compare_runs

    with ExitStack() as stack:
        base_run, other_run = (
            open_directory(label, source._workspace.root)
            if isinstance(source, Result)
            else stack.enter_context(open_run(None if source is None else _convert_to_run_name(source)))
            for label, source in (("base", base), ("other", other))
        )
        runs = stack.enter_context(align_data(base_run, other_run))
        comparison = compare_runs(*runs, ComparisonOptions(model, scheme, metric))
    return Evaluation(build_json_document(comparison), format_text(comparison), format_markdown(comparison))


def score(result: Result | PathArgument, actuals: Any = None) -> Evaluation:
    """Score an issued forecast against `actuals`, a later file or table in the layout of its input.

    `result` may also be a directory, a revision, a range of revisions or an experiment, as in the command.
    """
    from foreproof.monitoring.issued_forecasts import IssuedForecast, iter_issued_forecasts
    from foreproof.monitoring.render import format_markdown, format_text
    from foreproof.monitoring.scorecard import build_scorecard

    notes: list[str] = []
    if isinstance(result, Result):
        name = "the result"
        forecasts = iter([IssuedForecast(name, result._workspace, result._params, result._dataset_path)])
    else:
        name = _convert_to_run_name(result)
        forecasts = iter_issued_forecasts(name, notes)
    scorecard = build_scorecard(name, forecasts, _convert_to_path(actuals) or actuals, notes)
    return Evaluation(scorecard, format_text(scorecard), format_markdown(scorecard))


def _convert_to_path(source: Any) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None


def _convert_to_run_name(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a Result, a directory or a git revision, not a {type(source).__name__}.")
    return os.path.expanduser(source)  # noqa: PTH111 - Path would normalise a revision's name
