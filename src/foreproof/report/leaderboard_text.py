"""Format leaderboards as plain text."""

import textwrap

from foreproof.report.formatting import align_columns, format_count, format_number
from foreproof.report.total_tables import build_aggregation_score_table, build_level_table
from foreproof.scoring.leaderboard import Leaderboard, LeaderboardRow
from foreproof.scoring.stored_leaderboard import build_leaderboards
from foreproof.storage.workspace import Workspace

_DISPLAYED_METRICS = ("mae", "rmse", "mase", "coverage_95")


def format_leaderboards(workspace: Workspace) -> str:
    paragraphs = []
    for index, leaderboard in enumerate(build_leaderboards(workspace)):
        tables = (
            build_level_table(workspace, leaderboard.scheme),
            None if index else build_aggregation_score_table(workspace),
        )
        paragraphs.append(_format_leaderboard(leaderboard))
        paragraphs += [
            "\n".join([table.caption, *align_columns([table.header, *table.rows])])
            for table in tables
            if table
        ]
    return "\n\n".join(paragraphs)


def get_significance_labels(row: LeaderboardRow) -> tuple[str, str]:
    """Return the cells of the columns "against naive" and "against best"."""
    return str(row.against_naive or ""), str(row.against_best or "best")


def format_window_count(leaderboard: Leaderboard) -> str:
    """For a panel, append the series count, because `window_count` is summed over the series."""
    series_count = max(row.series_count for row in leaderboard.rows)
    return format_count(leaderboard.window_count, "window") + f" over {series_count:,} series" * (
        series_count > 1
    )


def list_metrics(leaderboard: Leaderboard) -> list[str]:
    return list(dict.fromkeys(name for row in leaderboard.rows for name in row.scores))


def _format_leaderboard(leaderboard: Leaderboard) -> str:
    all_metrics = list_metrics(leaderboard)
    metrics = [name for name in _DISPLAYED_METRICS if name in all_metrics] or all_metrics[
        : len(_DISPLAYED_METRICS)
    ]
    rows = [["model", *metrics, "series", "skill", "against naive", "against best"]]
    for row in leaderboard.rows:
        scores = [
            format_number(row.scores[name]).replace("−", "-") if name in row.scores else ""
            for name in metrics
        ]
        skill = "" if row.skill is None else f"{row.skill:+.1%}"
        rows.append([row.model, *scores, f"{row.series_count:,}", skill, *get_significance_labels(row)])
    window_count_label = format_window_count(leaderboard)
    title = f"Backtest {leaderboard.scheme}: {window_count_label}, ranked by {leaderboard.metric.upper()}"
    return "\n".join([title, *align_columns(rows), *textwrap.wrap(leaderboard.note, 100)])
