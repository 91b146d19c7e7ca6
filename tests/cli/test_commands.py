import io
import sys

import pandas as pd
import pytest
from cli_helpers import FAST_OVERRIDES, generate_sales, run_cli, run_process, write_sales

from foreproof.core.notices import Notice, build_notices_table
from foreproof.pipeline.notice_printer import NoticePrinter


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_imports_no_numerical_library_or_dvc(tmp_path):
    process = run_process(tmp_path, sys.executable, "-X", "importtime", "-m", "foreproof", "--help")
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "predict" in process.stdout
    assert "typer" in imported_modules
    assert not imported_modules & {"numpy", "pandas", "pyarrow", "pydantic", "hydra", "dvc"}


def test_run_ends_with_the_leaderboard_and_the_result_paths(tmp_path, capsys):
    lines = run_cli(capsys, "run", write_sales(tmp_path / "sales.csv"), FAST_OVERRIDES[0]).stdout.splitlines()
    assert any(line.startswith("drift") for line in lines)
    assert [line.split() for line in lines[-3:]] == [
        ["Model:", "ensemble"],
        ["Forecast:", "sales-forecast/data/output/forecast.csv"],
        ["Report:", "sales-forecast/data/output/report.html"],
    ]
    assert all((tmp_path / line.split()[1]).exists() for line in lines[-2:])
    assert "sales-forecast-2" in run_cli(capsys, "run", "sales.csv", *FAST_OVERRIDES).stdout


def test_flags_take_any_column_name_verbatim(tmp_path, capsys):
    frame = generate_sales().set_axis(["when, [local]", "NO", "CO(GT) ${x}"], axis=1).assign(other=1.5)
    frame.to_csv("symbols.csv", index=False)
    flags = "--time", "when, [local]", "--id", "NO", "--target", "CO(GT) ${x}", "--horizon", 3
    run_cli(capsys, "run", "symbols.csv", *flags, *FAST_OVERRIDES, "--out", "out")
    assert (
        pd.read_parquet("out/data/interim/series.parquet")["y"].tolist() == generate_sales()["sold"].tolist()
    )
    assert len(run_cli(capsys, "predict", "out", "--horizon", 3).stdout.splitlines()) == 1 + 2 * 3


def test_predict_forecasts_a_horizon_a_date_and_a_day_from_a_runs_directory(tmp_path, capsys, monkeypatch):
    def read_prediction(*flags):
        return pd.read_csv(io.StringIO(run_cli(capsys, "predict", *flags).stdout))

    dataset_path = write_sales(tmp_path / "daily.csv", freq="D", shops=["north"])
    run_cli(
        capsys, "run", dataset_path, *FAST_OVERRIDES, "forecast.levels=[50]", "--horizon", 5, "--out", "out"
    )
    dataset_path.unlink()
    long_forecast = read_prediction("out", "--horizon", 60)
    pd.testing.assert_frame_equal(long_forecast.head(5), pd.read_csv("out/data/output/forecast.csv"))
    monkeypatch.chdir("out")
    expected = long_forecast.loc[long_forecast["time"].str.startswith("2015-04-10"), "point"].item()
    assert read_prediction("--date", "2015-04-10")["point"].item() == expected
    assert read_prediction("--day", 100, "--weekday", "Friday")["point"].item() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "typo.csv"], "typo.csv"),
        (["run", "sales.csv", "--target", "typo"], "typo"),
        (["run", "sales.csv", "forecast.horizn=3"], "forecast.horizon"),
        (["run", "sales.csv", "--out", "sales.csv/out"], "sales.csv/out"),
        (["run", "sales.csv", "+models.mine._target_=nowhere.Model"], "cannot import nowhere.Model"),
        (["predict"], "Pass one of"),
        (["predict", "--day", "3"], "Pass one of"),
        (["predict", "--horizon", "3"], "contains no results"),
        (["sync"], "foreproof init"),
    ],
)
def test_invalid_input_gives_a_short_message_and_writes_no_file(tmp_path, capsys, arguments, message):
    write_sales(tmp_path / "sales.csv")
    process = run_cli(capsys, *arguments, status=2)
    assert message in process.stderr
    assert len(process.stderr.splitlines()) <= 3
    assert [path.name for path in tmp_path.iterdir()] == ["sales.csv"]


def test_notices_of_one_kind_are_bounded_and_control_characters_are_escaped():
    notices = [Notice("imputed", "Filled 1.", f"[red]s{index}\x1b[2J") for index in range(100_000)]
    table = build_notices_table("impute", [*notices, Notice("rare", "Seen once.")])
    lines = list(NoticePrinter().format_lines([table[:0], table[:2], table[2:]]))
    assert lines[0] == r"[red]s0\x1b[2J: Filled 1."
    assert "99,997 more" in lines[3]
    assert lines[4:] == ["Seen once."]
