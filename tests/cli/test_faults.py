"""`foreproof run` under faults. tests/project/test_dvc.py covers the same under DVC."""

import resource
import signal
import sys

import pandas as pd
import pytest
from cli_helpers import (
    FAST_OVERRIDES,
    USER_MODEL_OVERRIDES,
    read_files,
    read_result_files,
    run_cli,
    run_process,
    write_sales,
    write_user_model,
)

from foreproof.pipeline import ingest
from foreproof.storage.output_directory import publish_results, reserve_output_directory


@pytest.fixture
def run_sales(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sales(tmp_path / "sales.csv")
    return lambda *arguments, status=0: run_cli(
        capsys, "run", "sales.csv", *FAST_OVERRIDES, *arguments, status=status
    )


def build_limit_setter(resource_id, limit):
    return lambda: resource.setrlimit(resource_id, (limit, limit))


@pytest.mark.parametrize(("signal_name", "status"), [("SIGKILL", -signal.SIGKILL), ("SIGINT", 130)])
def test_a_run_interrupted_during_a_stage_keeps_the_last_results_and_the_next_recovers(
    run_sales, tmp_path, signal_name, status
):
    run_sales("--out", "out")
    original_files = read_result_files(tmp_path / "out")
    # Only a backtest window has fewer than 60 rows.
    write_user_model(tmp_path, f"len(y) < 60 and os.kill(os.getpid(), signal.{signal_name}) or 1.0")
    interrupted_command = (
        "foreproof",
        "run",
        "sales.csv",
        *FAST_OVERRIDES,
        *USER_MODEL_OVERRIDES,
        "--out",
        "out",
    )
    run_process(
        tmp_path,
        *interrupted_command,
        status=status,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert read_result_files(tmp_path / "out") == original_files
    run_sales("--out", "out", "--horizon", 2)
    run_sales("--out", "fresh", "--horizon", 2)
    assert read_files(tmp_path / "out") == read_files(tmp_path / "fresh")


def test_a_write_that_fails_gives_a_short_message_and_keeps_the_last_results(run_sales, tmp_path):
    run_sales("--out", "out")
    original_files = read_files(tmp_path / "out")
    command = "foreproof", "run", "sales.csv", *FAST_OVERRIDES, "--out", "out"
    assert (
        "disk is full"
        in run_process(
            tmp_path, *command, status=2, preexec_fn=build_limit_setter(resource.RLIMIT_FSIZE, 9000)
        ).stderr
    )
    assert read_files(tmp_path / "out") == original_files


def test_a_file_that_changes_while_it_is_read_fails_the_run(run_sales, tmp_path, monkeypatch):
    ingest_source = ingest.ingest_source

    def read_while_another_program_writes(source, settings):
        ingest_result = ingest_source(source, settings)
        write_sales(source, length=61)
        return ingest_result

    monkeypatch.setattr(ingest, "ingest_source", read_while_another_program_writes)
    assert "sales.csv changed while it was in use" in run_sales(status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["sales.csv"]


@pytest.mark.parametrize(("horizon", "message"), [(10**9, "100000"), (100_000, "Lower forecast.horizon")])
def test_an_oversized_horizon_is_rejected_before_any_fit_and_under_a_memory_limit(tmp_path, horizon, message):
    rows = [(f"s{series}", f"2020-01-0{day}", day) for series in range(6000) for day in range(1, 6)]
    pd.DataFrame(rows, columns=["id", "date", "y"]).to_csv(tmp_path / "many.csv", index=False)
    write_user_model(tmp_path, "os._exit(9)")
    arguments = "foreproof", "run", "many.csv", *USER_MODEL_OVERRIDES, "--horizon", horizon
    assert (
        message
        in run_process(
            tmp_path, *arguments, status=2, preexec_fn=build_limit_setter(resource.RLIMIT_DATA, 3 << 30)
        ).stderr
    )


@pytest.mark.parametrize("name", ["params.yaml", "data/output/forecast.csv", "plots/forecast.csv"])
def test_a_file_that_foreproof_did_not_write_is_never_replaced(run_sales, tmp_path, name):
    user_file = tmp_path / "out" / name
    user_file.parent.mkdir(parents=True)
    user_file.write_text("mine")
    assert f"Cannot overwrite out/{name}" in run_sales("--out", "out", status=2).stderr
    assert read_files(tmp_path / "out") == {name: b"mine"}


def test_a_second_run_replaces_its_own_files_and_keeps_user_files(run_sales, tmp_path):
    write_sales(tmp_path / "sales.csv", freq="D")
    run_sales("--out", ".", "forecast.tables=[profile]")
    assert (tmp_path / "data/output/profile.csv").exists()
    (tmp_path / "data/output/notes.txt").write_text("mine")
    run_sales("--out", ".")
    assert not (tmp_path / "data/output/profile.csv").exists()
    assert (tmp_path / "data/output/notes.txt").read_text() == "mine"
    (tmp_path / "data/output/forecast.csv").write_text("edited")
    assert "it was edited" in run_sales("--out", ".", status=2).stderr


def test_results_never_replace_their_own_input(run_sales, capsys):
    run_sales("--out", "out")
    process = run_cli(
        capsys, "run", "out/data/interim/series.parquet", *FAST_OVERRIDES, "--out", "out", status=2
    )
    assert "would replace the input" in process.stderr
    assert "is a file" in run_sales("--out", "sales.csv", status=2).stderr


def test_two_runs_cannot_write_to_one_directory_at_once(run_sales, tmp_path):
    with publish_results(tmp_path / "out") as workspace:
        workspace.root.mkdir()
        workspace.params.write_text("first")
        assert "Another run" in run_sales("--out", "out", status=2).stderr
    assert (tmp_path / "out/params.yaml").read_text() == "first"


def test_a_run_without_an_output_directory_skips_a_name_that_is_reserved(run_sales, tmp_path):
    with reserve_output_directory(tmp_path / "sales.csv") as directory:
        assert directory.name == "sales-forecast"
        assert "sales-forecast-2/" in run_sales().stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these limits")
class TestMemoryLimit:
    def run_with_limit(self, directory, resource_id, limit_mib, *overrides, status):
        write_sales(directory / "sales.csv")
        command = "foreproof", "run", "sales.csv", "models=[drift,naive]", *overrides
        return run_process(
            directory, *command, status=status, preexec_fn=build_limit_setter(resource_id, limit_mib << 20)
        )

    @pytest.mark.parametrize("resource_id", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
    @pytest.mark.parametrize("limit_mib", [120, 450])
    def test_a_limit_too_low_for_the_libraries_is_reported_with_its_value(
        self, tmp_path, resource_id, limit_mib
    ):
        assert f"is {limit_mib} MiB" in self.run_with_limit(tmp_path, resource_id, limit_mib, status=2).stderr

    def test_a_limit_that_arrows_default_allocator_would_exhaust_is_sufficient(self, tmp_path):
        self.run_with_limit(tmp_path, resource.RLIMIT_DATA, 1400, status=0)
        assert (tmp_path / "sales-forecast/data/output/report.html").exists()

    def test_catboosts_allocator_reserves_no_memory_under_a_limit(self, tmp_path):
        script = (
            "from foreproof.core.memory_limit import adapt_to_memory_limit\n"
            "adapt_to_memory_limit()\n"
            "import catboost, numpy\n"
            "catboost.Pool(numpy.eye(4), numpy.arange(4), thread_count=1)\n"
            "numpy.empty(700 << 20, numpy.uint8)\n"
        )
        limit_setter = build_limit_setter(resource.RLIMIT_DATA, 1400 << 20)
        run_process(tmp_path, sys.executable, "-c", script, status=0, preexec_fn=limit_setter)

    def test_any_exception_near_the_limit_is_reported_as_out_of_memory(self, tmp_path):
        script = (
            "from foreproof.core.terminal import exit_on_user_error\n"
            "with exit_on_user_error():\n"
            "    buffer = bytes(600 << 20)\n"
            "    raise ImportError('failed to map segment from shared object')\n"
        )
        set_limit = build_limit_setter(resource.RLIMIT_AS, 700 << 20)
        assert (
            "Out of memory"
            in run_process(tmp_path, sys.executable, "-c", script, status=2, preexec_fn=set_limit).stderr
        )
