"""The weights of the ensemble's members."""

from collections import Counter
from collections.abc import Iterator

from foreproof.report.blocks import Block, Table
from foreproof.report.stored_run import StoredRun, iter_nonempty_batches


def build_ensemble_section(run: StoredRun) -> Iterator[Block]:
    path = run.workspace.get_interim_path("forecast", "weights")
    weight_sums, series_counts = dict[str, float](), Counter[str]()
    for table in (
        iter_nonempty_batches(path, ["model", "weight"]) if path.exists() else ()
    ):  # format 1 has none
        for row in table.group_by("model").aggregate([("weight", "sum"), ([], "count_all")]).to_pylist():
            weight_sums[row["model"]] = weight_sums.get(row["model"], 0.0) + row["weight_sum"]
            series_counts[row["model"]] += row["count_all"]
    if len(weight_sums) < 2:
        return
    caption = (
        f"Each model's share of the forecast{', averaged over the series' * run.is_panel}, "
        f"{'learned from the past tests' if run.backtest_summary else 'set by the kind of data'}. "
        "The classical models are averaged first, so they split one share equally."
    )
    total_weight = sum(weight_sums.values())
    rows = [
        [model, f"{weight_sums[model] / total_weight:.1%}", *[f"{series_counts[model]:,}"] * run.is_panel]
        for model in sorted(weight_sums, key=lambda model: (-round(weight_sums[model], 9), model))
    ]
    yield Table(caption, ["model", "weight", *["series"] * run.is_panel], rows)
