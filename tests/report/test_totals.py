import numpy as np
import pytest
from hierarchy_data import AGGREGATION_OVERRIDES, HIERARCHY_OVERRIDES, build_store_panel

import foreproof
from foreproof.report.aggregates.forecast_index import build_forecast_index
from foreproof.report.aggregates.timelines import sum_timelines
from foreproof.report.aggregates.total_interval import compute_total_interval
from foreproof.report.formatting import format_number
from foreproof.report.stored_run import StoredRun
from foreproof.storage.workspace import Workspace

FRAME = build_store_panel().query("not (id == 'ax' and time < '2015-09')")
COLUMNS = {"time": "time", "target": "y", "id": "id", "horizon": 6}


@pytest.fixture(scope="module")
def non_hierarchical_run(save_run):
    return save_run(FRAME, "report.headline=total", **COLUMNS)


@pytest.fixture(scope="module")
def hierarchy_run(save_run):
    return save_run(FRAME, "report.headline=total", *HIERARCHY_OVERRIDES, *AGGREGATION_OVERRIDES, **COLUMNS)


def test_a_new_series_does_not_truncate_the_history_of_the_total(non_hierarchical_run):
    run = StoredRun(Workspace(non_hierarchical_run.root))
    timeline = sum_timelines(run, build_forecast_index(run).summed_ids)
    np.testing.assert_allclose(timeline.history, FRAME.groupby("time")["y"].sum())


def test_the_interval_of_a_panels_total_is_near_that_of_its_sample_paths(non_hierarchical_run):
    run = StoredRun(Workspace(non_hierarchical_run.root))
    series_ids = build_forecast_index(run).summed_ids
    interval = compute_total_interval(run, series_ids, sum_timelines(run, series_ids).forecast_times)
    totals = non_hierarchical_run.result.sample_paths(4000).groupby(["time", "path"])["value"].sum().unstack()
    lower, upper = totals.quantile([0.025, 0.975], axis=1).to_numpy()
    np.testing.assert_allclose(interval.upper - interval.lower, upper - lower, rtol=0.1)
    assert "errors moved together" in non_hierarchical_run.read_section("forecast")


def test_a_hierarchy_has_its_total_in_the_headline_and_lists_each_level(hierarchy_run):
    total = hierarchy_run.result.forecast.query("id == 'Total'")["mean"].sum()
    summary, totals = hierarchy_run.read_section("forecast"), hierarchy_run.read_section("totals")
    assert "Summed over 6 series" in summary and f"is {format_number(total)}." in summary
    assert "95% interval" in summary and "leaves out" not in summary
    for text in (
        "next4: the total of y",
        "peak: the peak of y",
        "total 1 ",
        "store 2 ",
        "category 3 ",
        "bottom 6 ",
    ):
        assert text in totals


def test_a_comparison_gives_the_loss_at_each_level(hierarchy_run, non_hierarchical_run):
    levels = foreproof.compare(hierarchy_run.root, hierarchy_run.root, metric="mae")["levels"]
    for name, scores in hierarchy_run.result._summary["levels"].items():
        assert levels[name]["base"] == pytest.approx(scores["mae"])
    assert list(foreproof.compare(non_hierarchical_run.root, hierarchy_run.root)["levels"]) == ["bottom"]
