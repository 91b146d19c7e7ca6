"""Pretrained members through the pipeline: errors, caches, engines and accuracy."""

import os
from importlib.metadata import PackageNotFoundError
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from chronos_checkpoints import requires_chronos, write_random_checkpoint
from cli_helpers import run_cli, write_sales
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

from foreproof.config.compose import compose_packaged_settings
from foreproof.config.schema import validate_settings
from foreproof.core.errors import InputError
from foreproof.core.thread_count import network_thread_count
from foreproof.execution import executor
from foreproof.fingerprinting.stage_fingerprint import compute_stage_fingerprint
from foreproof.models import chronos

FRAME = build_frame({name: generate_seasonal_series(60, seed) for seed, name in enumerate("ab")})


def get_overrides(checkpoint):
    return "models=[theta,chronos2]", f"models.chronos2.checkpoint={checkpoint}"


def test_a_missing_extra_stops_the_run_and_names_the_extra(tmp_path, capsys):
    path = write_sales(tmp_path / "sales.csv")
    chronos._get_library_versions.cache_clear()
    with patch.object(chronos, "version", side_effect=PackageNotFoundError("torch")):
        result = run_cli(
            capsys, "run", path, "--out", tmp_path / "out", "models=[default,chronos3]", status=2
        )
    assert "[chronos]" in result.stderr
    assert not list(tmp_path.rglob("forecast.*"))


def test_a_stage_with_a_pretrained_model_runs_in_one_process_with_the_workers_as_threads(monkeypatch):
    monkeypatch.setattr(executor, "MIN_SECONDS_TO_START_POOL", -np.inf)
    config = validate_settings(compose_packaged_settings(["models=[chronos2]", "workers=2"], {}))
    results = executor.map_batches(
        lambda: (os.getpid(), network_thread_count.get()), [(1, ())] * 4, 4, "backtest", config
    )
    assert list(results) == [(os.getpid(), 2)] * 4


@requires_chronos
def test_a_corrupt_checkpoint_stops_the_run_although_other_members_could_forecast(tmp_path):
    write_random_checkpoint(tmp_path, 2)
    (tmp_path / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(InputError, match="Cannot load the checkpoint"):
        run_pipeline(FRAME, *get_overrides(tmp_path))


@requires_chronos
def test_new_weights_change_only_the_fingerprints_of_the_stages_that_forecast(tmp_path):
    params, fingerprints = compose_packaged_settings(get_overrides(tmp_path), {}), []
    stages = ("ingest", "fit", "backtest", "forecast")
    for seed in 0, 1:
        write_random_checkpoint(tmp_path, 2, seed)
        fingerprints.append([compute_stage_fingerprint(stage, params) for stage in stages])
    assert [old != new for old, new in zip(*fingerprints, strict=True)] == [False, False, True, True]


@requires_chronos
def test_windows_are_cached_until_the_weights_change(tmp_path):
    def count_forecast_series():
        with patch.object(chronos, "build_context", wraps=chronos.build_context) as spy:
            run_pipeline(FRAME, *get_overrides(tmp_path), "reuse.enabled=true", "backtest=holdout", horizon=3)
        return spy.call_count

    write_random_checkpoint(tmp_path, 2)
    cold_count, warm_count = count_forecast_series(), count_forecast_series()
    write_random_checkpoint(tmp_path, 2, seed=1)
    assert (cold_count, warm_count, count_forecast_series()) == (4, 2, 4)  # the final window is not cached


@requires_chronos
def test_predict_extends_a_stored_chronos3_run(tmp_path, capsys):
    checkpoint = write_random_checkpoint(tmp_path / "network", 3)
    overrides = ("models=[chronos3]", f"models.chronos3.checkpoint={checkpoint}", "backtest=none")
    frame = build_frame(generate_seasonal_series(200, period=7), "D")
    result = run_pipeline(frame, *overrides, horizon=3)
    output = run_cli(capsys, "predict", result.save(tmp_path / "run"), "--horizon", 5).stdout
    assert str(frame["time"].max().date() + pd.Timedelta(days=5)) in output


@requires_chronos
def test_predict_rejects_other_weights_than_the_runs_but_accepts_other_library_versions(tmp_path, capsys):
    checkpoint = write_random_checkpoint(tmp_path / "network", 2)
    directory = run_pipeline(FRAME, *get_overrides(checkpoint), "backtest=none").save(tmp_path / "run")
    with patch.object(chronos, "_get_library_versions", return_value=["99"]):
        run_cli(capsys, "predict", directory, "--horizon", 2)
    write_random_checkpoint(checkpoint, 2, seed=1)
    result = run_cli(capsys, "predict", directory, "--horizon", 2, status=2)
    assert "weights of chronos2 differ" in result.stderr


@requires_chronos
def test_published_weights_are_in_the_default_ensemble_and_have_a_lower_mae_than_seasonal_naive():
    frame = build_frame({name: generate_seasonal_series(120, seed) for seed, name in enumerate("abcd")})
    result = run_pipeline(frame, "models=[default,chronos2]", "backtest=holdout", horizon=12)
    errors = result.scores.set_index("model")["mae"]
    assert max(errors["chronos2"], errors["ensemble"]) < errors["seasonal_naive"]
    assert not result.forecast["point"].equals(
        run_pipeline(frame, "backtest=holdout", horizon=12).forecast["point"]
    )


@requires_chronos
def test_published_weights_forecast_a_named_holiday_peak():
    frame = build_frame(100 + np.random.default_rng(0).normal(0, 2, 1275), "D")  # ends on 28 June 2013
    frame["y"] += 80 * (frame["time"].dt.strftime("%m-%d") == "07-04")
    overrides = ("models=[chronos2]", "models.chronos2.context_length=128", "dataset.country=US")
    points = run_pipeline(frame, *overrides, "backtest=none", horizon=7).forecast["point"]
    assert list(points) == pytest.approx([100, 100, 100, 100, 100, 180, 100], abs=15)
