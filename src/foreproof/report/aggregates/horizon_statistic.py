"""Infer which statistic summarises a target over the horizon, and which earlier period is comparable."""

import re
from dataclasses import dataclass

import numpy as np

from foreproof.core.arrays import Floats, Ints
from foreproof.core.calendar import DAY, WEEK
from foreproof.core.columns import convert_to_floats, iter_runs
from foreproof.report.formatting import format_count
from foreproof.report.settings import HorizonStatistic
from foreproof.report.stored_run import StoredRun, iter_nonempty_batches

# Patterns for a target's name. An intensive quantity is not additive. A stock is additive across series only.
_INTENSIVE_WORDS = re.compile(
    r"\b(price|rate|ratio|share|percent(age)?|pct|index|yield|temp(erature)?|humidity|pressure|speed|"
    r"concentration|average|avg|mean|median|per|close|cpi)s?\b"
)
_STOCK_WORDS = re.compile(
    r"\b(stock|inventory|balance|level|population|headcount|employ\w*|occup\w*|bed|subscriber|cumulative|"
    r"backlog|load)s?\b"
)
_FLOW_WORDS = re.compile(
    r"\b(sale|sold|revenue|turnover|order|unit|quantity|qty|volume|shipment|admission|case|death|birth|visit|"
    r"view|call|arrival|passenger|trip|transaction|booking|spend|consumption|production|[kmg]wh)s?\b"
)
# The mean absolute step change, as a fraction of the mean, above which integer counts are treated as a flow.
_MIN_FLOW_VARIATION = 0.02
_MICROSECONDS_PER_YEAR = 365.2425 * DAY


@dataclass(frozen=True)
class ReferencePeriod:
    """The horizon, shifted `lag` ticks into the past."""

    lag: int
    label: str


def is_intensive(run: StoredRun) -> bool:
    """Return whether the target is averaged across series, as a price is, instead of summed."""
    if run.settings.headline == "total":
        return False
    return run.panel.is_percentage or bool(_INTENSIVE_WORDS.search(_normalise_target_name(run)))


def select_horizon_statistic(run: StoredRun) -> HorizonStatistic:
    """Return `report.headline` if set. Infer "total" only for a flow, since an average is always valid."""
    if run.settings.headline:
        return run.settings.headline
    target_name, is_subdaily = _normalise_target_name(run), run.calendar.is_subdaily
    if is_intensive(run):
        return "average"
    if _STOCK_WORDS.search(target_name):
        return "peak" if is_subdaily else "average"
    if _FLOW_WORDS.search(target_name):
        return "total"
    if is_subdaily:
        return "peak"
    return "total" if "demand" in target_name or _is_event_count_data(run) else "average"


def compute_statistic(statistic: HorizonStatistic, values: Floats) -> float:
    return float({"total": values.sum(), "average": values.mean(), "peak": values.max()}[statistic])


def list_reference_periods(run: StoredRun, forecast_ticks: Ints) -> list[ReferencePeriod]:
    """Return candidates for the horizon `forecast_ticks`, the most comparable first."""
    step_count = len(forecast_ticks)
    tick_count = int(np.ptp(forecast_ticks)) + 1  # includes the ticks that holidays and DST skip
    calendar, step_name = run.calendar, run.step_name
    preceding_label = f"the preceding {format_count(step_count, step_name) if step_count > 1 else step_name}"
    periods = [ReferencePeriod(tick_count, preceding_label)]
    if calendar.unit == "month":
        cycle_name, cycle_length = "year", 12 / calendar.step
    elif calendar.unit == "business":
        cycle_name, cycle_length = "week", calendar.week.count("1") / calendar.step
    elif calendar.is_daily_or_finer:
        cycle_name, cycle_length = "week", WEEK / calendar.step
    elif calendar.is_dated:
        cycle_name, cycle_length = "year", _MICROSECONDS_PER_YEAR / calendar.step
    else:
        cycle_name, cycle_length = "season", calendar.season
    if cycle_length > 1:
        cycle_count = -(-tick_count // round(cycle_length))
        if (lag := round(cycle_count * cycle_length)) > tick_count:
            shift_label = format_count(cycle_count, cycle_name) if cycle_count > 1 else f"a {cycle_name}"
            periods.insert(
                0, ReferencePeriod(lag, f"the same {step_name}{'s' * (tick_count > 1)} {shift_label} earlier")
            )
    return periods


def _normalise_target_name(run: StoredRun) -> str:
    """Return the target's name and unit as lower-case words, splitting snake_case and camelCase."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|[\W_]+", " ", run.target_label).lower()


def _is_event_count_data(run: StoredRun) -> bool:
    """Return whether the first batch of series holds non-negative integers that vary from step to step."""
    table = next(iter_nonempty_batches(run.workspace.series, ["id", "y"])).drop_null()
    y = convert_to_floats(table["y"])
    if (y < 0).any() or (y != y.round()).any():
        return False
    absolute_change = sum(np.abs(np.diff(y[rows])).sum() for _, rows in iter_runs(table["id"]))
    return bool(absolute_change > _MIN_FLOW_VARIATION * y.sum())
