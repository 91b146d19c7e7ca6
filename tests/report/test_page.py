import html

import numpy as np
import pandas as pd
import pytest
import yaml

from foreproof.config.schema import validate_settings

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def test_the_standard_report_omits_the_figures_of_the_full_report(single_series_run, full_detail_run):
    backtest_figures = {"backtest-windows", "backtest-forecast", "error-by-step", "error-by-window"}
    error_figures = {"error-over-time", "error-histogram"}
    full_detail_figures = {
        "rolling",
        "lag",
        "decomposition-classical",
        "parts",
        "surface-data",
        "surface-model",
    }
    assert {
        "forecast",
        "history",
        "decomposition-stl",
    } | backtest_figures | error_figures < single_series_run.figure_names & full_detail_run.figure_names
    assert not full_detail_figures & single_series_run.figure_names
    assert full_detail_figures | {f"correlogram-{d}" for d in range(3)} < full_detail_run.figure_names
    assert {"candidates-harmonic", "fitted-harmonic", "residuals-harmonic"} < full_detail_run.figure_names


def test_the_worst_case_is_found_in_any_batch_and_details_are_bounded(panel_run):
    assert "naive's miss <script>alert(1)</script>" in panel_run.read_section("worst-cases")
    assert {name for name in panel_run.figure_names if name.startswith("worst")} == {
        "worst-1",
        "worst-2",
        "worst-3",
    }
    assert {name.split("-")[1] for name in panel_run.figure_names if name.startswith("series")} == {"1", "2"}


def test_imputed_values_are_listed_under_repairs(single_series_run):
    assert "Filled 3 of 300 values" in single_series_run.read_section("repairs")


def test_many_notices_of_one_kind_are_counted_and_not_listed(save_run, generate_daily_sales):
    frame = pd.concat(generate_daily_sales(20).assign(id=f"s{index}").drop(index=5) for index in range(30))
    text = save_run(frame, "backtest=none", "evidence.limit=0", "dataset.absent=missing").read_section(
        "repairs"
    )
    assert text.count("Filled 1 of 20") == 4
    assert "26 more of this kind" in text


def test_the_listed_settings_are_valid_and_omit_execution_settings(full_detail_run):
    listed_yaml = full_detail_run.page_path.read_text("utf-8").split("<pre>")[1].split("</pre>")[0]
    params = yaml.safe_load(html.unescape(listed_yaml))
    stored_params = yaml.safe_load((full_detail_run.root / "params.yaml").read_text("utf-8"))
    assert not {"workers", "engine", "scheduler", "reuse", "conf_digest"} & set(params)
    assert validate_settings(params | {"workers": 1, "reuse": stored_params["reuse"]}) == validate_settings(
        stored_params | {"conf_digest": None}
    )


def test_times_are_in_local_time(save_run, generate_daily_sales):
    run = save_run(generate_daily_sales(100, freq="h", tz="Asia/Tokyo"), "evidence.limit=0")
    assert "7 hours from 2021-01-08 04:00 to 2021-01-08 10:00" in run.read_section("forecast")
    last_time = run.result.backtest["time"].max()
    assert (
        run.read_curve("forecast")["time"].iloc[-1]
        == f"{last_time.tz_convert('Asia/Tokyo'):%Y-%m-%d %H:%M:%S}"
    )


def test_a_series_with_no_dates_is_labelled_by_row_number(save_run, generate_daily_sales):
    run = save_run(
        generate_daily_sales(50)[["sales"]], "dataset.time=none", "+report.marks.Christmas=[12-25]"
    )
    assert "7 steps from row 50 to row 56" in run.read_section("forecast")
    assert run.read_curve("forecast")["time"].dtype == np.int64


@pytest.mark.parametrize("values", [[3.0], [0.0] * 30, [0.1] * 30])
def test_a_single_or_constant_value_still_gives_a_full_report(save_run, generate_daily_sales, values):
    run = save_run(
        generate_daily_sales(len(values)).assign(sales=values),
        "models=[naive]",
        "dataset.freq=D",
        "report.detail=full",
    )
    quoted_value = run.read_section("forecast").split(" is ")[1].split(". ")[0]
    assert float(quoted_value) == pytest.approx(7 * values[0])
