import io

import numpy as np
import pandas as pd
import pytest
from cli_helpers import run_cli
from synthetic_data import generate_vintages, run_pipeline

import foreproof
from foreproof import InputError
from foreproof.forecasting.series_state import SeriesState

LENGTH, HORIZON = 120, 5
OVERRIDES = (
    "dataset.regressors=[price,promo]",
    "report=none",
    "evidence.limit=0",
    "backtest.schemes.expanding.count=3",
)


def build_sales(seed=0):
    """Return two shops' daily sales, with planned prices and promotions for the last rows."""
    rng, days = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=LENGTH + HORIZON)
    frame = pd.MultiIndex.from_product([["north", "south"], days], names=["shop", "day"]).to_frame(
        index=False
    )
    frame["price"], frame["promo"] = (
        rng.uniform(5, 15, len(frame)).round(2),
        rng.choice(["none", "tv"], len(frame)),
    )
    units = 300 - 8 * frame["price"] + 60 * (frame["promo"] == "tv") + rng.normal(0, 2, len(frame))
    return frame.assign(units=units.round(1).where(frame["day"] < days[LENGTH]))


SALES = build_sales()
IS_FUTURE = SALES["units"].isna()


@pytest.fixture(scope="module")
def result():
    return foreproof.run(SALES, *OVERRIDES)


def test_a_scenario_equals_a_full_run_on_the_same_future_values(result, tmp_path, capsys):
    scenario = SALES.assign(
        price=SALES["price"].mask(IS_FUTURE, 6.0), promo=SALES["promo"].mask(IS_FUTURE, "tv")
    )
    scenario[IS_FUTURE].drop(columns="units").to_csv(tmp_path / "plan.csv", index=False)
    result.save(tmp_path / "run")
    actual = pd.read_csv(
        io.StringIO(run_cli(capsys, "predict", tmp_path / "run", "--future", tmp_path / "plan.csv").stdout)
    )
    expected, columns = foreproof.run(scenario, *OVERRIDES).forecast, ["point", "mean", "lo_95", "hi_95"]
    np.testing.assert_allclose(actual[columns], expected[columns], rtol=1e-12)
    np.testing.assert_allclose(actual["point"], 312, atol=6)


def test_a_partial_scenario_keeps_the_other_values_and_one_without_ids_applies_to_all_series(result):
    first_day = SALES["day"][LENGTH]
    changed_forecast = result.predict(
        future=pd.DataFrame({"shop": ["south"], "day": [first_day], "price": [14.9]})
    )
    assert changed_forecast[:HORIZON].equals(result.forecast[:HORIZON])
    expected_change = -8 * (14.9 - SALES["price"][2 * LENGTH + HORIZON])
    assert changed_forecast["point"][HORIZON] - result.forecast["point"][HORIZON] == pytest.approx(
        expected_change, abs=5
    )
    shared_forecast = result.predict(
        future=pd.DataFrame({"day": [first_day], "price": [10.0], "promo": ["none"]})
    )
    np.testing.assert_allclose(shared_forecast.query("step == 1")["point"], [220, 220], atol=6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shop": "east"}, "no fitted model for 'east'"),
        ({"promo": "radio"}, "no fitted effect for 'promo=radio'"),
        ({"day": pd.Timestamp("2024-02-01")}, "no row after the last observation"),
        ({"price": None, "promo": None}, "no column for a regressor"),
    ],
)
def test_an_invalid_scenario_is_rejected(result, changes, message):
    future_rows = SALES[IS_FUTURE][:1].assign(**changes).dropna(axis=1)
    with pytest.raises(InputError, match=message):
        result.predict(future=future_rows)


@pytest.mark.parametrize("first_row", [0, 59, 62])
def test_newer_observations_update_the_forecast_with_no_refit(first_row, monkeypatch, capsys):
    y = 100 + np.random.default_rng(0).normal(1, 1, 63).cumsum()
    frame = pd.DataFrame(
        {"month": pd.date_range("2015-01-01", periods=63, freq="MS"), "shop": "north", "sales": y}
    )
    result = foreproof.run(
        frame[:60], "models=[drift]", "transform.scale=none", "report=none", id="shop", horizon=2
    )
    original_fit = SeriesState.fit
    monkeypatch.setattr(
        SeriesState, "fit", lambda state, model: state.parameters[model.name] and original_fit(state, model)
    )
    forecast = result.predict(data=pd.concat([frame[first_row:], frame[-1:].assign(shop="new")]))
    assert forecast["time"].tolist() == list(pd.to_datetime(["2020-04-01", "2020-05-01"]))
    np.testing.assert_allclose(forecast["point"], y[-1] + (y[59] - y[0]) / 59 * np.array([1, 2]))
    assert "no fitted model for 'new'" in capsys.readouterr().err


def test_predict_gives_a_notice_if_the_horizon_exceeds_the_future_regressor_rows(result, tmp_path, capsys):
    result.save(tmp_path / "run")
    assert (
        "price has no value for 3 of the 8 steps"
        in run_cli(capsys, "predict", tmp_path / "run", "--horizon", 8).stderr
    )


def test_newer_observations_update_a_hierarchy_coherently():
    frame = SALES[~IS_FUTURE][["shop", "day", "units"]]
    is_new = frame["day"] > frame["day"].max() - pd.Timedelta(days=2)
    result = foreproof.run(
        frame[~is_new], "models=[theta]", "hierarchy.levels=[[]]", "report=none", horizon=2
    )
    means = result.predict(data=frame[is_new]).pivot(index="time", columns="id", values="mean")
    assert means.index[0] == frame["day"].max() + pd.Timedelta(days=1)
    np.testing.assert_allclose(means["Total"], means["north"] + means["south"])


VINTAGES = generate_vintages(ids="abcdefgh", length=40)
RELEASES = np.sort(VINTAGES["as_of"].unique())
IS_NEWER = VINTAGES["as_of"] > RELEASES[-3]


def run_naive_on_vintages(frame, *overrides):
    fixed_overrides = ("dataset.as_of=as_of", "models=[naive]", "transform.scale=none", "backtest=none")
    return run_pipeline(frame, *fixed_overrides, *overrides, horizon=2)


@pytest.fixture(scope="module")
def vintage_result():
    return run_naive_on_vintages(VINTAGES[~IS_NEWER])


@pytest.mark.parametrize(
    "mask",
    [IS_NEWER, VINTAGES["y"].notna(), IS_NEWER & (VINTAGES["time"] >= RELEASES[-5])],
    ids=["snapshots", "whole file", "changed rows"],
)
def test_newer_vintages_give_the_corrected_values_of_a_full_run(vintage_result, mask):
    actual, expected = vintage_result.predict(data=VINTAGES[mask]), run_naive_on_vintages(VINTAGES).forecast
    pd.testing.assert_frame_equal(actual[["id", "time", "point"]], expected[["id", "time", "point"]])
    np.testing.assert_allclose(actual["point"], 100, rtol=0.15)  # the first reports are near 60


def test_an_older_vintage_does_not_replace_a_newer_one(vintage_result):
    forecast = vintage_result.predict(data=VINTAGES[VINTAGES["as_of"] == RELEASES[-4]])
    pd.testing.assert_frame_equal(forecast, vintage_result.forecast)


def test_a_newer_blank_report_withdraws_a_stored_value():
    frame, overrides = VINTAGES[~IS_NEWER], ("dataset.correct_revisions=false",)
    latest_rows = frame[(frame["as_of"] == RELEASES[-3]) & (frame["time"] >= RELEASES[-4])]
    is_withdrawn = (latest_rows["id"] == "a") & (latest_rows["time"] == RELEASES[-3])
    revised_rows = latest_rows.assign(as_of=RELEASES[-2], y=latest_rows["y"].mask(is_withdrawn))
    forecast = run_naive_on_vintages(frame, *overrides).predict(data=revised_rows)
    assert forecast["point"][0] == latest_rows["y"].iloc[0]


@pytest.mark.parametrize("as_of", [None, 7])
def test_newer_vintages_need_an_as_of_column_of_the_stored_type(vintage_result, as_of):
    with pytest.raises(InputError, match="need that column"):
        vintage_result.predict(data=VINTAGES[IS_NEWER].assign(as_of=as_of).dropna(axis=1))


def test_newer_vintages_of_aggregated_rows_are_rejected():
    with pytest.raises(InputError, match="dataset.aggregate"):
        run_naive_on_vintages(VINTAGES[~IS_NEWER], "dataset.aggregate=sum").predict(data=VINTAGES[IS_NEWER])
