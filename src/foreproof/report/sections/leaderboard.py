"""Each scheme's leaderboard as tables."""

from collections.abc import Iterator

from foreproof.report.blocks import Block, Table, Text
from foreproof.report.formatting import MISSING_VALUE, format_number, format_percent, format_precise_percent
from foreproof.report.leaderboard_text import format_window_count, get_significance_labels, list_metrics
from foreproof.report.stored_run import StoredRun
from foreproof.report.tables import select_displayed_levels
from foreproof.scoring.leaderboard import Leaderboard, LeaderboardRow
from foreproof.scoring.metrics import TRANSFORMED_SUFFIX

_PERCENTAGE_METRICS = ("mape", "smape", "wape")
_PRIMARY_METRICS = ("mae", "rmse", "mase")
_GLOSSARY = (
    "MAE is the average miss, and RMSE weighs large misses more; both are in the data's units. MASE divides "
    "the miss by the usual change from one season to the next, so each series counts equally, however small. "
    "Skill is the share of the naive forecast's MASE that a model removes. “Unclear” means that the tests "
    "cannot tell the two apart, at the 5% level with Holm's correction, and not that they are equal. “Few "
    "windows” means too few for any but a large difference to show. The shaded row is the forecast delivered."
)


def build_leaderboard_section(run: StoredRun, leaderboards: list[Leaderboard]) -> Iterator[Block]:
    for leaderboard in leaderboards:
        yield from _build_tables(leaderboard, run.summary["model"])
    if leaderboards:
        yield Text(_GLOSSARY, "note")


def _build_tables(leaderboard: Leaderboard, chosen_model: str) -> Iterator[Block]:
    all_metrics = list_metrics(leaderboard)
    untransformed_metrics = (name for name in all_metrics if not name.endswith(TRANSFORMED_SUFFIX))
    metrics = [name for name in _PRIMARY_METRICS if name in all_metrics]
    metrics += [
        f"coverage_{level}" for level in select_displayed_levels(untransformed_metrics, "coverage_")[-1:]
    ]
    models = [row.model for row in leaderboard.rows]
    chosen_index = models.index(chosen_model) if chosen_model in models else None
    has_unequal_window_counts = len({row.window_count for row in leaderboard.rows}) > 1
    header = ["model", "skill", "against naive", "against best", *map(_format_metric_name, metrics)]
    rows = [
        [
            row.model,
            format_precise_percent(row.skill),
            *(label or MISSING_VALUE for label in get_significance_labels(row)),
            *_format_scores(row, metrics),
            *[f"{row.window_count:,}"] * has_unequal_window_counts,
        ]
        for row in leaderboard.rows
    ]
    window_count_label = format_window_count(leaderboard)
    caption = f"Backtest “{leaderboard.scheme}”: {window_count_label}, by {leaderboard.metric.upper()}"
    yield Table(caption, header + ["windows"] * has_unequal_window_counts, rows, highlighted_row=chosen_index)
    yield Text(leaderboard.note, "note")
    if len(metrics) < len(all_metrics):
        rows = [[row.model, *_format_scores(row, all_metrics)] for row in leaderboard.rows]
        header = ["model", *map(_format_metric_name, all_metrics)]
        caption = f"Every metric of “{leaderboard.scheme}”"
        yield Table(caption, header, rows, is_collapsed=True, highlighted_row=chosen_index)


def _format_scores(row: LeaderboardRow, metrics: list[str]) -> list[str]:
    return [_format_score(name.removesuffix(TRANSFORMED_SUFFIX), row.scores.get(name)) for name in metrics]


def _format_score(metric: str, value: float | None) -> str:
    if metric.startswith("coverage"):
        return format_percent(value)
    if metric in _PERCENTAGE_METRICS and value is not None:
        return format_number(100 * value, 3) + "%"
    return format_number(value)


def _format_metric_name(metric: str) -> str:
    name = metric.removesuffix(TRANSFORMED_SUFFIX)
    if name.startswith("coverage_"):
        title = f"in {name.removeprefix('coverage_')}% interval"
    elif "_" in name or name in ("bias", "corr", "pinball"):
        title = name.replace("_", " ")
    else:
        title = name.upper().replace("SMAPE", "sMAPE")
    return title + " (transformed)" * (name != metric)
