import numpy as np
import pandas as pd
import pytest
from ingest.helpers import build_long_frame, get_values, run_ingest

from foreproof.core.errors import InputError

DAYS = pd.date_range("2024-01-01", periods=28)


def generate_snapshots(seed, shops=("N", "S")):
    """Return a snapshot for each day from the tenth, in which random earlier values are revised."""
    rng, snapshots = np.random.default_rng(seed), []
    values = rng.integers(10, 99, (len(shops), len(DAYS))).astype(float)
    for length in range(10, len(DAYS) + 1):
        values = values + (rng.random(values.shape) < 0.1)
        snapshot = build_long_frame(DAYS[:length], dict(zip(shops, values[:, :length], strict=True)))
        snapshots.append(snapshot.assign(issued=DAYS[length - 1] + pd.Timedelta(days=2)))
    return pd.concat(snapshots, ignore_index=True)


def select_changed_rows(snapshots):
    return snapshots[snapshots["y"] != snapshots.groupby(["shop", "date"])["y"].shift()]


def get_known_values(result, as_of):
    vintages = result.vintages.to_pandas()
    return vintages[vintages["as_of"] <= as_of].drop_duplicates(["id", "time"], keep="last")["y"].tolist()


def test_snapshots_and_changed_rows_in_any_order_give_the_same_tables():
    snapshots = generate_snapshots(0)
    changed_rows = select_changed_rows(snapshots)
    results = [
        run_ingest(frame, as_of="issued")
        for frame in (snapshots, changed_rows.sample(frac=1, random_state=0))
    ]
    latest_snapshot = snapshots[snapshots["issued"] == snapshots["issued"].max()]
    expected = changed_rows.sort_values(["shop", "date", "issued"])[["shop", "date", "issued", "y"]]
    for result in results:
        assert result.table.equals(run_ingest(latest_snapshot.drop(columns="issued")).table)
        assert result.vintages.column_names == ["id", "time", "as_of", "y"]
        assert result.vintages.to_pandas().to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"id": "shop", "freq": "W", "aggregate": "sum"},
        {"id": "shop", "freq": "W", "aggregate": "mean"},
        {"id": "shop", "freq": "W", "aggregate": "last"},
        {"aggregate": "sum"},
        {"freq": "W", "parts": "shop"},
    ],
    ids=str,
)
def test_aggregated_vintages_equal_the_aggregates_of_each_snapshot(settings):
    snapshots = generate_snapshots(1)
    result = run_ingest(select_changed_rows(snapshots), as_of="issued", **settings)
    for as_of, snapshot in snapshots.groupby("issued"):
        if settings.get("aggregate", "sum") == "sum" and "freq" in settings:  # only complete weeks are known
            snapshot = snapshot[
                snapshot["date"] < DAYS[0] + pd.Timedelta(weeks=snapshot["date"].nunique() // 7)
            ]
        assert get_known_values(result, as_of) == get_values(
            run_ingest(snapshot.drop(columns="issued"), **settings)
        )


def test_a_blank_revision_withdraws_a_value_and_versions_may_be_integers():
    frame = pd.DataFrame({"date": DAYS[[0, 1, 1, 2]], "version": [1, 1, 2, 2], "y": [5, 6, None, 7]})
    result = run_ingest(frame, as_of="version")
    assert get_values(result) == [5, None, 7]
    assert result.vintages.select(["as_of", "y"]).to_pydict() == {"as_of": [1, 1, 2, 2], "y": [5, 6, None, 7]}


def test_a_value_with_no_as_of_is_rejected_but_a_future_row_is_not():
    frame = pd.DataFrame({"date": DAYS[:3], "issued": [DAYS[1], DAYS[1], None], "y": [5, 6, None]})
    assert get_values(run_ingest(frame, as_of="issued")) == [5, 6, None]
    with pytest.raises(InputError, match=r"dataset\.as_of.*row 3"):
        run_ingest(frame.assign(y=1), as_of="issued")


def test_two_values_in_one_vintage_are_rejected():
    frame = pd.DataFrame({"date": DAYS[[0, 1, 1]], "issued": DAYS[2], "y": [5, 6, 7]})
    with pytest.raises(InputError, match="several values for 2024-01-02"):
        run_ingest(frame, as_of="issued")
