import numpy as np
import pandas as pd
import pytest
from ingest.helpers import build_long_frame, get_ids, get_messages, get_values, run_ingest

MONTHS = pd.date_range("2020-01-01", periods=24, freq="MS")
RANDOM_VALUES = np.random.default_rng(0).integers(50, 150, (300, 24)).astype(float)
REGIONS = dict(zip(["North", "South", "East", "West"], RANDOM_VALUES, strict=False))
REGION_SUM = sum(REGIONS.values())
TOTALS = {
    "named": {"Total": REGION_SUM},
    "named, with an unlisted remainder": {"Grand Total": REGION_SUM + 40},
    "unnamed": {"US": REGION_SUM},
    "unnamed and rounded": {"US": REGION_SUM + np.arange(24) % 2},
    "unnamed subtotals": {
        "World": REGION_SUM,
        "Axis": REGIONS["North"] + REGIONS["South"],
        "Rim": REGIONS["East"] + REGIONS["West"],
    },
    "named subtotal": {"All": REGION_SUM, "North Total": REGIONS["North"]},
}


@pytest.mark.parametrize("name", TOTALS)
@pytest.mark.parametrize("settings", [{"aggregate": "sum"}, {"parts": "shop"}], ids=str)
def test_total_rows_are_excluded_from_a_sum(name, settings):
    result = run_ingest(build_long_frame(MONTHS, REGIONS | TOTALS[name]), **settings)
    assert get_values(result) == list(REGION_SUM)
    assert all(repr(label) in get_messages(result, "totals") for label in TOTALS[name])
    assert set(result.parts["part"].to_pylist()) <= set(REGIONS)


@pytest.mark.parametrize("name", TOTALS)
def test_total_series_are_kept_and_recorded(name):
    frame = build_long_frame(MONTHS, REGIONS | TOTALS[name])
    wide_frame = frame.pivot(index="date", columns="shop", values="y")
    for result in (
        run_ingest(frame),
        run_ingest(wide_frame, target="*"),
        run_ingest(wide_frame.T.rename(columns=str)),
    ):
        assert set(result.panel.total_ids) == set(TOTALS[name])
        assert set(get_ids(result)) == {*REGIONS, *TOTALS[name]}


def test_keep_totals_sums_every_row():
    frame = build_long_frame(MONTHS, REGIONS | TOTALS["named"])
    assert get_values(run_ingest(frame, aggregate="sum", keep_totals=True)) == list(2 * REGION_SUM)


@pytest.mark.parametrize(
    "extra_series",
    [
        {"Colgate Total": RANDOM_VALUES[9]},
        {"Total": RANDOM_VALUES[9]},
        {"Copy": REGIONS["North"]},
        {"Large": REGION_SUM + np.random.default_rng(1).normal(0, 4, 24).round()},
    ],
    ids=["brand", "small brand named Total", "duplicate", "near the sum"],
)
def test_a_label_that_is_not_a_total_is_summed(extra_series):
    result = run_ingest(build_long_frame(MONTHS, REGIONS | extra_series), aggregate="sum")
    assert get_values(result) == list(REGION_SUM + sum(extra_series.values()))


def test_a_total_is_used_where_it_has_no_components():
    frame = build_long_frame(MONTHS, REGIONS | TOTALS["named"])
    frame = frame[(frame["shop"] == "Total") | (frame["date"] >= "2020-04-01")]
    assert get_values(run_ingest(frame, aggregate="sum")) == list(REGION_SUM)


def test_a_total_is_found_among_more_series_than_times():
    values = {f"county {index}": row for index, row in enumerate(RANDOM_VALUES)}
    assert run_ingest(build_long_frame(MONTHS, values)).panel.total_ids == ()
    assert run_ingest(
        build_long_frame(MONTHS, values | {"US": RANDOM_VALUES.sum(axis=0)})
    ).panel.total_ids == ("US",)


def test_totals_over_two_columns_are_excluded_and_recorded():
    tea, jam = (dict(zip("NS", rows, strict=True)) for rows in (RANDOM_VALUES[:2], RANDOM_VALUES[2:4]))
    items = {"tea": tea, "jam": jam, "any": {shop: tea[shop] + jam[shop] for shop in "NS"}}
    frame = pd.concat(
        build_long_frame(MONTHS, values | {"UK": values["N"] + values["S"]}).assign(item=item)
        for item, values in items.items()
    )
    assert get_values(run_ingest(frame, aggregate="sum")) == list(REGION_SUM)
    assert get_values(run_ingest(frame, id="item", aggregate="sum"), "tea") == list(tea["N"] + tea["S"])
    assert run_ingest(frame, id=["shop", "item"]).panel.total_ids == (
        "N / any",
        "S / any",
        "UK / any",
        "UK / jam",
        "UK / tea",
    )
