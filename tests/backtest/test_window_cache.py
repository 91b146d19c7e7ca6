import errno
import pickle
import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from panel_models import PANEL_MODEL_OVERRIDE
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof import FitError
from foreproof.backtest.batch_runner import BatchRunner
from foreproof.backtest.window_cache import CacheConnection
from foreproof.forecasting.series_state import SeriesState

BASE_OVERRIDES = (
    "models=[naive,theta,ets]",
    "backtest.schemes.expanding.count=6",
    "backtest.schemes.expanding.step=1",
)
PANEL = {"a": generate_seasonal_series(61, 1), "b": generate_seasonal_series(61, 2)}
RESULT_FILES = ("data/interim/backtest.parquet", "data/output/forecast.parquet", "metrics/scores.json")


def build_panel(length=60):
    return build_frame({name: y[:length] for name, y in PANEL.items()})


def build_fit_counts(fit_count):
    return dict.fromkeys(["naive", "theta", "ets"], fit_count)


@pytest.fixture
def cache_directory(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def database_path(cache_directory):
    return cache_directory / "foreproof-windows" / "windows.sqlite"


@pytest.fixture
def count_fits(monkeypatch, cache_directory, tmp_path):
    """Run with a warm cache, compare the bytes with a cold run's, and count the windows fitted by model."""
    fit_counts, compute_forecasts = Counter(), BatchRunner._compute_forecasts

    def compute_forecasts_and_count_tasks(runner, planner, model, tasks):
        fit_counts[model.name] += len(tasks)
        return compute_forecasts(runner, planner, model, tasks)

    monkeypatch.setattr(BatchRunner, "_compute_forecasts", compute_forecasts_and_count_tasks)

    def read_result_bytes(frame, *overrides):
        output_directory = tmp_path / "out"
        run_pipeline(frame, *BASE_OVERRIDES, "workers=1", *overrides, horizon=3).save(output_directory)
        contents = [(output_directory / name).read_bytes() for name in RESULT_FILES]
        shutil.rmtree(output_directory)
        return contents

    def run_and_count_fits(frame, *overrides):
        fit_counts.clear()
        warm_bytes = read_result_bytes(
            frame, *overrides, "reuse.enabled=true", f"reuse.path={cache_directory}"
        )
        warm_counts = dict(fit_counts)
        assert warm_bytes == read_result_bytes(frame, *overrides)
        return warm_counts

    assert run_and_count_fits(build_panel()) == build_fit_counts(12)
    return run_and_count_fits


def test_a_rerun_fits_no_window_with_any_postprocessing_settings(count_fits):
    assert count_fits(build_panel()) == {}
    assert (
        count_fits(build_panel(), "forecast.model=best", "forecast.levels=[50]", "forecast.bounds=[0,150]")
        == {}
    )


def test_a_new_period_fits_one_window_of_each_series(count_fits):
    assert count_fits(build_panel(61)) == build_fit_counts(2)


def test_a_change_to_one_model_refits_only_that_model(count_fits):
    assert count_fits(build_panel(), "models.theta.theta=3") == {"theta": 12}


@pytest.mark.parametrize("setting", ["impute.outliers=true", "transform.scale=log"])
def test_a_change_to_the_preprocessing_refits_every_window(count_fits, setting):
    assert count_fits(build_panel(), setting) == build_fit_counts(12)


def test_a_revised_value_refits_the_windows_that_include_it_and_a_panel_model_for_every_series(count_fits):
    assert count_fits(build_panel(), PANEL_MODEL_OVERRIDE) == {"pooled": 12}
    assert count_fits(build_panel(), PANEL_MODEL_OVERRIDE) == {}
    revised_panel = build_panel()
    revised_panel.loc[55, "y"] += 1  # of the cutoffs after rows 51 to 56, two follow it
    assert count_fits(revised_panel, PANEL_MODEL_OVERRIDE) == build_fit_counts(2) | {"pooled": 4}


def test_an_interrupted_run_resumes_from_the_cache(count_fits, cache_directory, monkeypatch):
    shutil.rmtree(cache_directory)
    monkeypatch.setattr("foreproof.backtest.runner._MIN_TASK_ROWS", 0)  # a task for each series
    save_forecasts = CacheConnection.save_forecasts

    def save_forecasts_and_interrupt(cache, records):
        save_forecasts(cache, records)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(CacheConnection, "save_forecasts", save_forecasts_and_interrupt)
        count_fits(build_panel())
    assert count_fits(build_panel()) == build_fit_counts(6)


def inject_backtest_fit_error(patch, error):
    original_fit = SeriesState.fit

    def fit_or_raise_error(state, model):
        if model.name == "theta" and len(state.series.y) < 60:
            raise error
        return original_fit(state, model)

    patch.setattr(SeriesState, "fit", fit_or_raise_error)


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device"), EOFError("Ran out of input")]
)
def test_a_system_error_stops_the_run_and_is_not_cached(count_fits, cache_directory, monkeypatch, error):
    shutil.rmtree(cache_directory)
    with monkeypatch.context() as patch, pytest.raises((OSError, ValueError), match=error.args[-1]):
        inject_backtest_fit_error(patch, error)
        count_fits(build_panel())
    assert count_fits(build_panel())["theta"] == 12


@pytest.mark.parametrize(
    ("error", "refit_counts"), [(RuntimeError("out of resources"), {"theta": 12}), (FitError("no fit"), {})]
)
def test_only_a_deterministic_fit_error_is_cached(
    count_fits, cache_directory, monkeypatch, error, refit_counts
):
    shutil.rmtree(cache_directory)
    inject_backtest_fit_error(monkeypatch, error)
    assert count_fits(build_panel()) == build_fit_counts(12)
    assert count_fits(build_panel()) == refit_counts


@pytest.mark.parametrize("corruption", ["truncated", "garbage", "flipped", "emptied"])
def test_a_corrupt_cache_changes_no_result(count_fits, database_path, corruption):
    content = bytearray(database_path.read_bytes())
    if corruption == "flipped":
        content[content.rindex(b"]]\n") + 10] ^= 1
    database_path.write_bytes(
        {"truncated": content[:5000], "garbage": b"x" * 9999, "flipped": content, "emptied": b""}[corruption]
    )
    assert count_fits(build_panel())
    count_fits(build_panel())
    assert count_fits(build_panel()) == {}


def test_a_corrupt_cache_is_reported_and_truncated_in_place(count_fits, database_path, capsys):
    other_file = database_path.with_name("other-experiment")
    other_file.touch()
    database_path.write_bytes(b"x" * 9999)
    inode = database_path.stat().st_ino
    count_fits(build_panel())
    assert "It was damaged, and has been emptied." in capsys.readouterr().err
    assert other_file.exists() and database_path.stat().st_ino == inode


class TouchOnUnpickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_the_cache_is_never_loaded(count_fits, database_path, tmp_path):
    with closing(sqlite3.connect(database_path)) as connection, connection:
        connection.execute(
            "UPDATE records SET value = ?", (pickle.dumps(TouchOnUnpickle(tmp_path / "loaded")),)
        )
    assert count_fits(build_panel()) == build_fit_counts(12)
    assert not (tmp_path / "loaded").exists()


def test_the_cache_stays_under_its_size_limit(cache_directory):
    frame = build_frame({str(seed): generate_seasonal_series(200, seed) for seed in range(150)})
    settings = ("models=[naive,drift]", "backtest.schemes.expanding.count=8", "reuse.size_mb=1")
    run_pipeline(frame, *settings, "reuse.enabled=true", f"reuse.path={cache_directory}", horizon=50)
    assert 2**19 < sum(path.stat().st_size for path in cache_directory.rglob("*")) < 2 * 2**20


def test_experiments_share_the_cache_concurrently(cache_directory):
    def run_backtest(*overrides):
        return run_pipeline(build_panel(), *BASE_OVERRIDES, *overrides).backtest

    expected = run_backtest()
    with ThreadPoolExecutor(4) as pool:
        futures = [
            pool.submit(run_backtest, "reuse.enabled=true", f"reuse.path={cache_directory}") for _ in range(4)
        ]
    assert all(future.result().equals(expected) for future in futures)


def test_a_run_larger_than_the_cache_reuses_its_first_series(cache_directory, monkeypatch):
    frame = build_frame({str(seed): generate_seasonal_series(200, seed) for seed in range(40)})
    overrides = ("models=[naive]", "backtest.schemes.expanding.count=8", "reuse.size_mb=1", "workers=1")
    hit_counts, load_forecasts = [], CacheConnection.load_forecasts

    def load_forecasts_and_count_hits(connection, *arguments):
        hit_counts[-1] += len(records := load_forecasts(connection, *arguments))
        return records

    monkeypatch.setattr(CacheConnection, "load_forecasts", load_forecasts_and_count_hits)
    for _ in range(2):
        hit_counts.append(0)
        run_pipeline(frame, *overrides, "reuse.enabled=true", f"reuse.path={cache_directory}", horizon=50)
    assert hit_counts[0] == 0 and 10 <= hit_counts[1] < 40
