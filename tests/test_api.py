import gc
import inspect
import json
import sys
import tempfile
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from cli_helpers import FAST_OVERRIDES, USER_MODEL_SOURCE, generate_sales, run_cli, run_process, write_sales

import foreproof


@pytest.fixture(scope="module")
def result():
    return foreproof.run(
        generate_sales(), *FAST_OVERRIDES, time="date", target="sold", id="shop", horizon=np.int64(3)
    )


def test_the_tables_are_frames_and_scores_are_long_by_scheme_and_model(result):
    assert result.series["y"].tolist() == generate_sales()["sold"].tolist()
    assert result.forecast["step"].tolist() == [1, 2, 3] * 2
    assert list(result.notices) == ["stage", "kind", "id", "model", "message"]
    rows = result.backtest.query("model == 'drift'")
    window_maes = (rows["y"] - rows["point"]).abs().groupby([rows["id"], rows["cutoff"]]).mean()
    mae = result.scores.set_index(["scheme", "model"]).loc[("expanding", "drift"), "mae"]
    assert mae == pytest.approx(window_maes.mean(), rel=1e-4)


def test_a_frame_and_its_file_give_the_same_forecast_and_the_frame_is_unchanged(result, tmp_path):
    frame = generate_sales()
    foreproof.run(frame, *FAST_OVERRIDES)
    pd.testing.assert_frame_equal(frame, generate_sales())
    file_result = foreproof.run(str(write_sales(tmp_path / "sales.csv")), *FAST_OVERRIDES, horizon=3)
    pd.testing.assert_frame_equal(file_result.forecast, result.forecast)


def test_plot_draws_the_requested_series(result):
    last_values = [line.get_ydata()[-1] for line in result.plot("south").axes[0].lines]
    assert result.forecast["point"].iloc[-1] in last_values


def test_predict_on_a_saved_result_prints_its_forecast(result, tmp_path):
    directory = result.save(tmp_path / "saved")
    predicted_csv = run_process(directory, "foreproof", "predict", "--horizon", 3).stdout
    assert predicted_csv == (directory / "data/output/forecast.csv").read_text()


def test_with_no_backtest_the_scores_are_empty():
    result_without_backtest = foreproof.run(generate_sales(), *FAST_OVERRIDES, "backtest=none")
    assert (
        list(result_without_backtest.scores),
        len(result_without_backtest.scores),
        len(result_without_backtest.backtest),
    ) == (
        ["scheme", "model", "windows", "series"],
        0,
        0,
    )


def test_notices_are_truncated_and_refer_to_the_results_table(capsys):
    frame = generate_sales(shops="abcde")
    frame.loc[frame["date"] == "2016-03-01", "sold"] = np.nan
    result = foreproof.run(frame, *FAST_OVERRIDES, time="date", target="sold", id="shop")
    example_line, summary_line = (
        line for line in capsys.readouterr().err.splitlines() if line.startswith("impute:")
    )
    assert (
        example_line.startswith("impute: a: Filled 1")
        and "4 more" in summary_line
        and ".notices" in summary_line
    )
    assert result.notices.query("stage == 'impute'")["id"].tolist() == list("abcde")


def test_a_list_of_overrides_is_rejected():
    with pytest.raises(foreproof.InputError, match="a separate string"):
        foreproof.run(generate_sales(), ["models=[ets]"])


def test_invalid_input_raises_and_temporary_directories_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    live_result = foreproof.run(generate_sales(), *FAST_OVERRIDES)
    for source, columns in (generate_sales(), {"target": "typo"}), ([1, 2, 3], {}):
        with pytest.raises(foreproof.InputError):
            foreproof.run(source, *FAST_OVERRIDES, **columns)
    gc.collect()
    assert len(list(tmp_path.iterdir())) == 1
    del live_result
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("as_file", [True, False], ids=["script", "notebook"])
def test_a_model_defined_in_main_runs_on_workers_with_no_main_guard(tmp_path, as_file):
    write_sales(tmp_path / "sales.csv", shops="abcdef")
    script = USER_MODEL_SOURCE.replace("from level import compute_level", "compute_level = lambda y: 7.0") + (
        "import foreproof, foreproof.execution.executor as executor\n"
        "executor.MIN_SECONDS_TO_START_POOL = -float('inf')\n"
        "overrides = '+models.mine={_target_:__main__.Flat,transform:{scale:none}}', 'forecast.model=mine'\n"
        "result = foreproof.run('sales.csv', 'models=[naive]', 'workers=2', *overrides)\n"
        "print(set(result.backtest.query('chosen').point.round()))\n"
    )
    (tmp_path / "script.py").write_text(script)
    assert (
        run_process(tmp_path, sys.executable, *(["script.py"] if as_file else ["-c", script])).stdout
        == "{7.0}\n"
    )


def test_every_public_name_can_be_imported():
    names = [name for name in foreproof.__all__ if not name.isupper()]
    assert [getattr(foreproof, name).__name__ for name in names] == names
    assert 0.5 in foreproof.QUANTILE_LEVELS


def test_inspect_reads_the_signatures_despite_lazy_imports():
    assert "frame_or_path" in inspect.signature(foreproof.run).parameters
    assert "id" in inspect.signature(foreproof.Result.plot).parameters


def test_the_version_matches_the_distribution_metadata():
    assert foreproof.__version__ == version("foreproof")


def test_keywords_give_the_same_forecast_as_overrides():
    frame = generate_sales().assign(price=np.tile([1.0, 2.0, 4.0], 40))
    overrides = "models=[drift]", "dataset.regressors=[price]", "backtest=none"
    expected = foreproof.run(frame, *overrides, target="sold")
    result = foreproof.run(
        frame, target="sold", regressors=frame.columns[-1:], models=["drift"], settings={"backtest": "none"}
    )
    assert "price" in result.series
    pd.testing.assert_frame_equal(result.forecast, expected.forecast)


def test_compare_of_two_results_equals_the_command_on_their_directories(result, tmp_path, capsys):
    other_result = foreproof.run(generate_sales(), "models=[seasonal_naive]", "report=none", horizon=3)
    comparison = foreproof.compare(result, other_result, metric="mae")
    directories = result.save(tmp_path / "base"), other_result.save(tmp_path / "other")
    expected = json.loads(run_cli(capsys, "compare", *directories, "--metric", "mae", "--json").stdout)
    assert (comparison.verdict, comparison["loss"]) == (expected["verdict"], expected["loss"])
    assert comparison.loss["base"] != comparison.loss["other"]
    assert repr(comparison).startswith(f"other against base: {comparison.verdict}")
