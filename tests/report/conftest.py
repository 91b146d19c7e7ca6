"""Session-scoped runs whose reports the tests read."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foreproof


@dataclass(frozen=True)
class SavedRun:
    result: foreproof.Result
    root: Path

    @property
    def page_path(self):
        return self.root / "data" / "output" / "report.html"

    @property
    def figure_names(self):
        return {path.stem for path in (self.root / "plots" / "figures").iterdir()}

    def read_section(self, section):
        markup = re.search(
            f'<section id="{section}">(.*?)</section>', self.page_path.read_text("utf-8"), re.S
        )[1]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())

    def read_curve(self, name):
        return pd.read_csv(self.root / "plots" / f"{name}.csv")


def _generate_daily_sales(length, seed=0, **date_options):
    """Return daily values with a weekly season and a mean of 100."""
    y = 100 + 10 * np.sin(np.arange(length) * 2 * np.pi / 7) + np.random.default_rng(seed).normal(size=length)
    return pd.DataFrame({"time": pd.date_range("2021-01-04", periods=length, **date_options), "sales": y})


@pytest.fixture(scope="session")
def generate_daily_sales():
    return _generate_daily_sales


@pytest.fixture(scope="session")
def save_run(tmp_path_factory):
    def run_and_save(frame, *overrides, horizon=7, **columns):
        default_overrides = ["models=[seasonal_naive]", "workers=1", "reuse.enabled=false"]
        result = foreproof.run(frame, *default_overrides, *overrides, horizon=horizon, **columns)
        return SavedRun(result, result.save(tmp_path_factory.mktemp("run")))

    return run_and_save


@pytest.fixture(scope="session")
def single_series_run(save_run):
    """Overlapping windows, missing values, and a model that is better than naive."""
    frame = _generate_daily_sales(300)
    frame.loc[40:42, "sales"] = np.nan
    scheme_overrides = (
        "backtest=expanding",
        "backtest.schemes.expanding.step=4",
        "backtest.schemes.expanding.count=40",
    )
    return save_run(frame, *scheme_overrides)


@pytest.fixture(scope="session")
def panel_run(save_run):
    """Two batches of series. One in the second batch has a level shift, and another ends early."""
    frames = {f"shop {shop_index:03}": _generate_daily_sales(70, shop_index) for shop_index in range(120)}
    frames["shop 110"].loc[55:, "sales"] += 60
    frames["shop 111"] = frames["shop 111"][:60]
    frames["<script>alert(1)</script>"] = frames.pop("shop 110")
    frames["東京 $x^$"] = frames.pop("shop 001")
    frame = pd.concat(frames, names=["shop"]).reset_index("shop")
    evidence_override = "evidence.series=['<script>alert(1)</script>','東京 $x^$']"
    return save_run(
        frame.rename(columns={"sales": "$a^$ <b>"}), evidence_override, "report.headline=total", id="shop"
    )


@pytest.fixture(scope="session")
def full_detail_run(save_run):
    """Over a year of days, in two parts, with a search for the number of harmonics."""
    frame = pd.concat(
        [_generate_daily_sales(400, seed).assign(kind=kind) for seed, kind in enumerate(["home", "$_$"])]
    )
    search_overrides = (
        "models=[harmonic]",
        "models.harmonic.periods=[7,365]",
        "models.harmonic.harmonics=[2,null]",
    )
    part_overrides = ("dataset.parts=kind", "dataset.aggregate=sum")
    report_overrides = ("report.detail=full", "report.unit=kg", "+report.marks.Christmas=[12-23/01-06]")
    return save_run(frame, *search_overrides, *part_overrides, *report_overrides, time="time", target="sales")
