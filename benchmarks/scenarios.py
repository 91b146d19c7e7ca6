"""Time `predict --future` against a full run on the same scenario, and check that the forecasts are equal."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from documentation import create_parser, print_targets, publish_table
from harness import generate_panel, measure_call, measure_command, run_foreproof

import foreproof

LENGTH, HORIZON = 104, 8
MAX_TIME_RATIO = 0.2
OVERRIDES = ("dataset.regressors=[price]", "workers=1")


def generate_sales(series_count: int) -> pd.DataFrame:
    """Return weekly sales that respond to price, with planned prices in the last HORIZON rows."""
    table = generate_panel(series_count, LENGTH + HORIZON, "W", 52)
    table["price"] = np.random.default_rng(1).uniform(8, 12, len(table)).round(2)
    is_observed = table.groupby("id").cumcount() < LENGTH
    return table.assign(y=(table["y"] * (table["price"] / 10) ** -2).round(2).where(is_observed))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--series", type=int, default=1000)
    options = parser.parse_args()
    series_count = 2 if options.smoke else options.series
    sales = generate_sales(series_count)
    scenario = sales.assign(price=sales["price"].mask(sales["y"].isna(), 9.0))
    future_rows = scenario[sales["y"].isna()].drop(columns="y")
    run_foreproof(generate_sales(8), *OVERRIDES)  # loads the kernels
    with tempfile.TemporaryDirectory() as directory:
        sales.to_csv(sales_path := Path(directory, "sales.csv"), index=False)
        future_rows.to_csv(future_path := Path(directory, "future.csv"), index=False)
        run_directory = Path(directory, "run")
        run_arguments = sales_path, *OVERRIDES, "reuse.enabled=false", "--out", run_directory
        run_usage = measure_command("foreproof", "run", *run_arguments)
        predict_usage = measure_command("foreproof", "predict", run_directory, "--future", future_path)
        result = foreproof.load(run_directory)
    rerun, rerun_seconds = measure_call(run_foreproof, scenario, *OVERRIDES)
    forecast, predict_seconds = measure_call(result.predict, future=future_rows)
    pd.testing.assert_frame_equal(forecast, rerun.forecast, rtol=1e-12)
    rows = [
        (interface, run_seconds, scenario_seconds, scenario_seconds / run_seconds)
        for interface, run_seconds, scenario_seconds in (
            ("Python, with no report", rerun_seconds, predict_seconds),
            ("the command line, with start-up and report", run_usage.cpu_seconds, predict_usage.cpu_seconds),
        )
    ]
    columns = [f"{series_count:,} series", "full run, CPU s", "scenario, CPU s", "ratio"]
    publish_table("scenarios", "python benchmarks/scenarios.py", columns, rows, options.smoke)
    print_targets([(name, time_ratio, MAX_TIME_RATIO) for name, *_, time_ratio in rows], is_upper_bound=True)


if __name__ == "__main__":
    main()
