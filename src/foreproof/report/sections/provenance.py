"""Sentences on which models, regressors and calendar effects produced the forecast."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import pyarrow.compute as pc

from foreproof.core.model_names import BEST, ENSEMBLE, NAIVE, RECONCILED
from foreproof.preprocessing.effect_design import SCENARIO_SUFFIX
from foreproof.preprocessing.regressor_terms import get_source_regressor
from foreproof.report.aggregates.forecast_index import ForecastIndex
from foreproof.report.formatting import format_count, format_list
from foreproof.report.stored_run import StoredRun, iter_nonempty_batches
from foreproof.report.tables import filter_rows

_MAX_LISTED_COUNT = 6
_REGRESSOR_MESSAGE_PATTERN = re.compile(
    r"The regressor (?P<name>.+) (?P<predicate>is (taken as|not) known .*)"
)
_SETTING_HINT_PATTERN = re.compile(r" \([^()]*\b(effects|dataset)\.[a-z_]+[^()]*\)")


def describe_models(run: StoredRun, forecast_index: ForecastIndex) -> Iterator[str]:
    requested_model, series_count_by_model = run.summary["model"], forecast_index.series_count_by_model
    if not run.is_panel:
        yield _describe_single_model(run, next(iter(series_count_by_model)))
    elif RECONCILED in series_count_by_model:
        yield "Each series and each total is forecast, and then all are adjusted so that their means add up."
    elif list(series_count_by_model) == [ENSEMBLE]:
        yield "Each forecast comes from the ensemble, which combines the models that suit that series."
    else:
        model_clauses = (
            f"{model} for {format_count(series_count, 'series')}"
            for model, series_count in series_count_by_model.most_common()
        )
        yield f"The forecasts come from {format_list(model_clauses)}."
        if requested_model not in (BEST, NAIVE) and NAIVE in series_count_by_model:
            yield f"The naive forecast is used where {requested_model} gave none."
    if missing_count := len(run.series_ids) - len(forecast_index.series_ids):
        yield f"There is no forecast for {format_count(missing_count, 'series')}; the notices say why."
    if len(filter_rows(run.read_notices("ingest"), kind="skipped")):
        yield "Some series could not be used at all; the notices name them."


def describe_inputs(run: StoredRun) -> Iterator[str]:
    """Yield sentences that give each regressor's lead and list the calendar effects."""
    messages = filter_rows(run.read_notices("impute"), kind="regressor")["message"].unique().to_pylist()
    yield from _merge_regressor_messages([_SETTING_HINT_PATTERN.sub("", message) for message in messages])
    if series_count_by_effect := _count_calendar_effects(run):
        names = [
            name + f" ({format_count(series_count, 'series')})" * run.is_panel
            for name, series_count in series_count_by_effect.most_common()
        ]
        omitted_text = f"; and {len(names) - _MAX_LISTED_COUNT:,} more" * (len(names) > _MAX_LISTED_COUNT)
        yield f"These calendar effects were found: {'; '.join(names[:_MAX_LISTED_COUNT])}{omitted_text}."


def is_calendar_effect(run: StoredRun, effect_name: str) -> bool:
    """Return False for a regressor, and for a term that is derived from one."""
    return get_source_regressor(effect_name.removesuffix(SCENARIO_SUFFIX), run.panel.regressors) is None


def _merge_regressor_messages(messages: list[str]) -> Iterator[str]:
    """Merge the messages that differ only in the regressor's name."""
    names_by_predicate: dict[str, list[str]] = defaultdict(list)
    for message in messages:
        if match := _REGRESSOR_MESSAGE_PATTERN.fullmatch(message):
            names_by_predicate[match["predicate"]].append(match["name"])
        else:
            yield message
    for predicate, names in names_by_predicate.items():
        subject = "The regressor" if len(names) == 1 else "Each of the regressors"
        yield f"{subject} {format_list(names, len(names))} {predicate}"


def _describe_single_model(run: StoredRun, model: str) -> str:
    requested_model = run.summary["model"]
    structures = run.read_interim_rows("identify", "structures", run.first_forecast_id)
    if model != ENSEMBLE:
        labels = filter_rows(structures, model=model)["label"].to_pylist()
        description = f"the model {model}" + "".join(
            f", {label}" for label in labels if label.lower() != model
        )
    elif len(filter_rows(structures, model=NAIVE, member=True)):
        description = "the ensemble, which cannot tell this series from a random walk and so uses naive alone"
    else:
        description = "the ensemble, which combines the forecasts of the models that suit the data"
    if requested_model == BEST:
        reason = ", which did best in the past tests" * (model != ENSEMBLE and bool(run.backtest_summary))
    else:
        reason = f", because {requested_model} gave no forecast" * (model != requested_model)
    return f"The forecast comes from {description}{reason}."


def _count_calendar_effects(run: StoredRun) -> Counter[str]:
    """Return the number of series that have each effect."""
    series_count_by_effect = Counter[str]()
    for table in iter_nonempty_batches(
        run.workspace.get_interim_path("transform", "transforms"), ["id", "effects"]
    ):
        rows = table.filter(pc.field("effects") != "{}").to_pylist()
        series_effect_pairs = dict.fromkeys(
            (row["id"], name) for row in rows for name in json.loads(row["effects"])
        )
        series_count_by_effect.update(
            name for _, name in series_effect_pairs if is_calendar_effect(run, name)
        )
    return series_count_by_effect
