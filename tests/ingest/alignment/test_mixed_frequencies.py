import numpy as np
import pandas as pd
import pytest
from ingest.helpers import build_long_frame, run_ingest

from foreproof.core.errors import InputError


def build_mixed_frame(fine_freq, coarse_freq, fine_count=3):
    fine_times = pd.date_range("2022-01-01", periods=800 if fine_freq in "hD" else 160, freq=fine_freq)
    coarse_times = pd.date_range(fine_times[0], fine_times[-1], freq=coarse_freq)
    fine_frame = build_long_frame(fine_times, {f"fine {index}": 1.0 for index in range(fine_count)})
    return pd.concat([fine_frame, build_long_frame(coarse_times, {"coarse": 9.0})])


@pytest.mark.parametrize(
    ("fine_freq", "coarse_freq", "description"),
    [
        ("W", "MS", "monthly"),
        ("W", "ME", "monthly"),
        ("D", "W", "weekly"),
        ("h", "D", "daily"),
        ("MS", "QS", "quarterly"),
        ("MS", "YS", "yearly"),
    ],
)
@pytest.mark.parametrize("fine_count", [1, 5])
def test_a_coarser_series_is_rejected_by_name(fine_freq, coarse_freq, description, fine_count):
    with pytest.raises(InputError, match=f"different frequencies: 'coarse' is {description}"):
        run_ingest(build_mixed_frame(fine_freq, coarse_freq, fine_count))


def test_a_coarser_column_of_a_wide_table_is_rejected():
    frame = build_mixed_frame("D", "MS").pivot(index="date", columns="shop", values="y")
    with pytest.raises(InputError, match="'coarse' is monthly"):
        run_ingest(frame, target="*")


@pytest.mark.parametrize(
    ("settings", "freq"),
    [
        ({"freq": "MS", "aggregate": "mean"}, "MS"),
        ({"freq": "D"}, "D"),
        ({"absent": "zero"}, "D"),
        ({"aggregate": "sum"}, "D"),
    ],
)
def test_a_configured_frequency_or_zero_filling_accepts_mixed_frequencies(settings, freq):
    assert run_ingest(build_mixed_frame("D", "MS"), id="shop", **settings).panel.calendar.freq == freq


def test_thousands_of_sparse_series_are_not_classified_as_coarser():
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    frame = pd.DataFrame({"date": np.tile(months, 5000), "shop": np.arange(5000).repeat(30), "y": 1.0})
    assert run_ingest(frame.sample(frac=0.3, random_state=0), id="shop").panel.calendar.freq == "MS"
