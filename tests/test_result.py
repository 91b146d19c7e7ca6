import copy
import gc
import pickle
import shutil
import sys

import nbclient
import nbformat
import pandas as pd
import pytest
from cli_helpers import FAST_OVERRIDES, USER_MODEL_OVERRIDES, generate_sales, read_files, write_user_model
from matplotlib.figure import Figure

import foreproof
from foreproof.core.package_paths import TEMPLATE_ROOT

TABLE_NAMES = ("series", "backtest", "scores", "forecast", "notices")


@pytest.fixture(scope="module")
def result():
    return foreproof.run(generate_sales(), *FAST_OVERRIDES, horizon=3)


def assert_tables_equal(first_result, second_result):
    for name in TABLE_NAMES:
        pd.testing.assert_frame_equal(getattr(first_result, name), getattr(second_result, name))


def test_scores_has_the_window_and_series_counts_of_each_row(result):
    windows = result.backtest.drop_duplicates(["model", "id", "cutoff"]).groupby("model").size()
    scores = result.scores.set_index("model")
    assert scores["windows"][windows.index].tolist() == windows.tolist()
    assert scores["series"].tolist() == [2] * len(scores)


def test_predict_extends_the_forecast_and_rejects_a_fractional_horizon(result):
    pd.testing.assert_frame_equal(result.predict(), result.forecast)
    long_forecast = result.predict(horizon=7)
    assert len(long_forecast) == 14
    pd.testing.assert_frame_equal(long_forecast.query("step <= 3").reset_index(drop=True), result.forecast)
    with pytest.raises(foreproof.InputError, match="integer"):
        result.predict(horizon=2.5)


def test_plot_draws_on_the_given_axes_only(result):
    figure = Figure()
    unused_axes, axes = figure.subplots(2)
    assert result.plot("south", ax=axes) is figure
    assert result.forecast["point"].iloc[-1] in [line.get_ydata()[-1] for line in axes.lines]
    assert not unused_axes.lines


@pytest.mark.parametrize(
    "copy_result", [lambda result: pickle.loads(pickle.dumps(result)), copy.copy], ids=["pickle", "copy"]
)
def test_a_copy_keeps_its_files_after_the_original_is_deleted(result, copy_result):
    original_result = copy_result(result)
    restored_result = copy_result(original_result)
    del original_result
    gc.collect()
    assert_tables_equal(restored_result, result)
    pd.testing.assert_frame_equal(restored_result.predict(horizon=5), result.predict(horizon=5))


def test_a_loaded_result_saves_the_same_files_after_its_directory_is_deleted(result, tmp_path):
    expected = read_files(result.save(tmp_path / "first"))
    loaded_result = foreproof.load(tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    assert_tables_equal(loaded_result, result)
    assert read_files(loaded_result.save(tmp_path / "second")) == expected
    with pytest.raises(foreproof.InputError, match="contains no results"):
        foreproof.load(tmp_path / "first")


def test_a_format_1_run_loads_and_predicts_its_stored_forecast():
    loaded_result = foreproof.load(TEMPLATE_ROOT / "tests/stored/format_1")
    assert loaded_result.predict()["point"].tolist() == pytest.approx(
        loaded_result.forecast["point"].tolist()
    )
    assert (loaded_result.scores["windows"] > 0).all()


def test_without_the_users_model_the_tables_load_and_predict_raises_an_error_that_names_it(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_user_model(tmp_path, "5.0")
    foreproof.run(generate_sales(), *FAST_OVERRIDES, *USER_MODEL_OVERRIDES).save("out")
    (tmp_path / "mine.py").unlink()
    del sys.modules["mine"]
    loaded_result = foreproof.load("out")
    assert set(loaded_result.forecast["point"].round()) == {5}
    with pytest.raises(foreproof.InputError, match="cannot import mine.Flat"):
        loaded_result.predict()


def test_a_notebook_in_a_new_kernel_shows_the_figure_and_the_leaderboard(result, tmp_path):
    result.save(tmp_path / "out")
    sources = (
        "import foreproof\nresult = foreproof.load('out')",
        "result.plot('south')",
        "result",
        "foreproof.compare(result, 'out')",
    )
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    (figure,), (summary,), (comparison,) = (
        [output["data"] for output in cell.outputs if "data" in output] for cell in notebook.cells[1:]
    )
    assert figure["image/png"].startswith("iVBORw0KGgo")  # PNG's signature in base64
    assert "drift" in summary["text/html"] and "data:image/png;base64,iVBORw0KGgo" in summary["text/html"]
    assert "no clear difference" in comparison["text/markdown"]
