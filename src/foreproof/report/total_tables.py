"""The scores by level and by aggregation, as rows of text for the page and the terminal."""

import json
from typing import Any

from foreproof.core.model_names import NAIVE, RECONCILED, UNRECONCILED
from foreproof.report.blocks import Table
from foreproof.report.formatting import format_number, format_percent, format_precise_percent
from foreproof.report.tables import filter_rows, group_rows, select_displayed_levels
from foreproof.storage.parquet import read_table
from foreproof.storage.workspace import Workspace


def build_level_table(workspace: Workspace, scheme_name: str) -> Table | None:
    if not (path := workspace.get_interim_path("backtest", "levels")).exists():
        return None
    table, rows = filter_rows(read_table(path), scheme=scheme_name), []
    interval_levels = select_displayed_levels(table.column_names, "coverage_")[-2:]
    for level, level_rows in group_rows(table, "level").items():
        scores = {row["model"]: row for row in level_rows.to_pylist()}
        reconciled_scores, unreconciled_scores, naive_scores = (
            scores.get(name, {}) for name in (RECONCILED, UNRECONCILED, NAIVE)
        )
        change = (
            reconciled_scores["mae"] / unreconciled_scores["mae"] - 1
            if unreconciled_scores.get("mae")
            else None
        )
        rows.append(
            [
                level,
                f"{level_rows['series'][0].as_py():,}",
                *(
                    format_precise_percent(model_scores.get("wape"))
                    for model_scores in (naive_scores, unreconciled_scores, reconciled_scores)
                ),
                format_precise_percent(change, is_signed=True),
                *(
                    format_percent(reconciled_scores.get(f"coverage_{interval_level}"))
                    for interval_level in interval_levels
                ),
            ]
        )
    header = [
        "level",
        "series",
        "naive",
        "before",
        "after",
        "change",
        *(f"in {interval_level}%" for interval_level in interval_levels),
    ]
    return Table("WAPE by level, before and after reconciliation", header, rows) if rows else None


def build_aggregation_score_table(workspace: Workspace) -> Table | None:
    summary = json.loads(workspace.summary.read_bytes()) if workspace.summary.exists() else {}
    scores_by_name: dict[str, dict[str, Any]] = summary.get("aggregations", {})
    if not scores_by_name:
        return None
    levels = select_displayed_levels(next(iter(scores_by_name.values())), "coverage_")[-2:]
    rows = [
        [
            name,
            f"{scores['rows']:,}",
            format_number(scores["mae"], 3),
            format_precise_percent(scores.get("wape")),
            format_precise_percent(scores.get("skill"), is_signed=True),
            *(format_percent(scores[f"coverage_{level}"]) for level in levels),
        ]
        for name, scores in scores_by_name.items()
    ]
    header = ["aggregation", "values", "MAE", "WAPE", "skill", *(f"in {level}%" for level in levels)]
    return Table("The aggregations in past tests", header, rows)
