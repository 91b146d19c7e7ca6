"""Measure the increase in forecast loss due to revisions, with and without the correction.

FILE is a Parquet table of full snapshots with the columns id, time, as_of and y, where `as_of` is the last
time in the snapshot. Each variant is one backtest, scored at the cutoffs that have a snapshot.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from documentation import create_parser, publish_table
from quantile_loss import LEVELS_OVERRIDE, compute_quantile_losses

import foreproof

HORIZON = 4
MIN_EARLIER_SNAPSHOTS = 8  # to fit the correction and the ensemble weights
MIN_LATER_SNAPSHOTS = 8  # so that the actual values are almost final
VARIANTS = {
    "final data, not available at the time": (),
    "vintages": ("dataset.as_of=as_of", "dataset.correct_revisions=false"),
    "vintages with the correction (default)": ("dataset.as_of=as_of",),
}


def compute_losses(result: foreproof.Result, cutoffs: np.ndarray) -> pd.DataFrame:
    """Return by cutoff the series' mean quantile loss, that at step 1, and the latest value's error."""
    backtest = result.backtest[result.backtest["cutoff"].isin(cutoffs)]
    rows = backtest[backtest["chosen"]]
    # Scales come from the final values, so that every variant has the same ones.
    values = result.series.pivot(index="time", columns="id", values="y")
    scales = values.diff().abs().expanding().mean().where(lambda scale: scale > 0).stack().rename("scale")
    scaled_losses = compute_quantile_losses(rows) / rows.join(scales, on=["cutoff", "id"])["scale"]
    # The naive forecast is the latest training value.
    latest_values = backtest[backtest["model"] == "naive"].groupby(["cutoff", "id"])["point"].first()
    latest_errors = ((values.stack() - latest_values.rename_axis(["time", "id"])) / scales).abs().dropna()
    keys = [rows["cutoff"], rows["id"]]
    losses_by_metric = {
        "loss": scaled_losses.groupby(keys).mean(),
        "first_step": scaled_losses.where(rows["step"] == 1).groupby(keys).mean(),
        "latest_value": latest_errors,
    }
    return pd.DataFrame(
        {name: series_losses.groupby(level=0).mean() for name, series_losses in losses_by_metric.items()}
    )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("overrides", nargs="*", help="settings for every variant, such as workers=1")
    parser.add_argument("--step", type=int, default=2, help="steps between cutoffs")
    options = parser.parse_args()
    snapshots = pd.read_parquet(options.file)
    if options.smoke:
        snapshots = snapshots[snapshots["id"] == snapshots["id"].iloc[0]]
    releases = np.sort(snapshots["as_of"].unique())
    final_snapshot = snapshots[snapshots["as_of"] == releases[-1]].drop(columns="as_of")
    window_count = final_snapshot.loc[final_snapshot["time"] >= releases[0], "time"].nunique() // options.step
    shared_overrides = (
        "report=none",
        LEVELS_OVERRIDE,
        f"backtest.schemes.expanding.step={options.step}",
        f"backtest.schemes.expanding.count={window_count}",
        *options.overrides,
    )
    losses_by_variant = {}
    for name, overrides in VARIANTS.items():
        rows = snapshots if overrides else final_snapshot
        result = foreproof.run(
            rows, *shared_overrides, *overrides, id="id", time="time", target="y", horizon=HORIZON
        )
        losses_by_variant[name] = compute_losses(result, releases[MIN_EARLIER_SNAPSHOTS:-MIN_LATER_SNAPSHOTS])
    losses = pd.concat(losses_by_variant, axis=1).dropna()
    print(losses.xs("loss", axis=1, level=1).round(3).to_string())
    baseline_losses, mean_losses = losses["vintages", "loss"], losses.mean()
    table = [
        (
            name,
            mean_losses[name, "loss"],
            f"{mean_losses[name, 'loss'] / baseline_losses.mean():.3f}",
            f"{(losses[name, 'loss'] < baseline_losses).sum()} of {len(losses)}",
            mean_losses[name, "first_step"],
            round(mean_losses[name, "latest_value"], 3),
        )
        for name in VARIANTS
    ]
    columns = ["training values", "scaled quantile loss", "ratio to vintages", "cutoffs with a lower loss"]
    columns += ["loss at step 1", "scaled error of the latest value"]
    command = " ".join(
        ["python benchmarks/vintages.py", options.file.name, *options.overrides, f"--step {options.step}"]
    )
    publish_table("vintages", command, columns, table, options.smoke)


if __name__ == "__main__":
    main()
