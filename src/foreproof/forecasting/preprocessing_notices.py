"""The notices that report one series' repairs, unused regressors and mean reversion."""

from collections.abc import Iterator

import numpy as np

from foreproof.core.calendar import Calendar
from foreproof.core.notices import Notice
from foreproof.forecasting.series_state import SeriesState
from foreproof.preprocessing.effect_design import SCENARIO_SUFFIX
from foreproof.preprocessing.repairs import Repair


def iter_preprocessing_notices(state: SeriesState) -> Iterator[Notice]:
    spec = state.spec
    if spec.has_only_baselines:
        return
    for repair in state.repairs:
        message = f"{_describe_repair(repair, spec.calendar)} (see impute.repairs)."
        yield Notice(repair.kind.replace("_", "-"), message, state.id)
    effects = state.get_preprocessing().effects
    omitted_names = [name for name in spec.regressors if name + SCENARIO_SUFFIX in effects]
    if omitted_names:
        message = (
            f"Left out {', '.join(omitted_names)}: with no future values, a persistent regressor adds error "
            "and no information (see effects.omit_unknown)."
        )
        yield Notice("omitted-regressor", message, state.id)
    if unused_names := [name for name in spec.regressors if name not in (*effects, *omitted_names)]:
        message = f"Left out {', '.join(unused_names)}: constant, or collinear with other terms."
        yield Notice("unused-regressor", message, state.id)
    if state.is_mean_reverting():
        message = (
            "The series reverts to a constant mean, so the smoothing models are not in its ensemble "
            "(see transform.mean_reversion)."
        )
        yield Notice("mean-reversion", message, state.id)


def _describe_repair(repair: Repair, calendar: Calendar) -> str:
    first_time, last_time = (_format_tick(tick, calendar) for tick in (repair.first_tick, repair.last_tick))
    row_count = repair.last_tick - repair.first_tick + 1
    match repair.kind:
        case "launch":
            return (
                f"The {row_count:,} zeros up to {last_time} precede a launch, so training starts after them"
            )
        case "discontinuation":
            return (
                f"The {row_count:,} values from {first_time} on are zero, so it is forecast as discontinued"
            )
        case "shock":
            span = f"at {first_time}" if row_count == 1 else f"from {first_time} to {last_time}"
            return f"A one-off shock of {repair.size:+,.4g} {span} is interpolated in training"
        case "level_shift":
            return (
                f"The level shifted by {repair.size:+,.4g} at {last_time}, so training shifts earlier values"
            )


def _format_tick(tick: int, calendar: Calendar) -> str:
    if not calendar.is_dated:
        return f"row {tick}"
    return calendar.format_time(
        int(calendar.from_local_datetimes(calendar.get_tick_datetimes(np.array([tick])))[0])
    )
