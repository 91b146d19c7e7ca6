import importlib
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from itertools import chain, islice

import psutil
import pytest
from chronos_checkpoints import requires_chronos, write_random_checkpoint
from cli_helpers import (
    USER_MODEL_OVERRIDES,
    read_files,
    run_process,
    wait_until,
    write_sales,
    write_user_model,
)
from distributed import Client, LocalCluster
from hierarchy_data import AGGREGATION_OVERRIDES, HIERARCHY_OVERRIDES, build_store_panel
from panel_models import PANEL_MODEL_OVERRIDE
from synthetic_data import build_frame, generate_seasonal_series, run_pipeline

import foreproof
from foreproof.config.compose import compose_packaged_settings
from foreproof.config.schema import validate_settings
from foreproof.core.package_paths import PACKAGE_DIRECTORY
from foreproof.execution import executor

USER_MODELS_SOURCE = """
import os
from foreproof.models.naive import Drift

class CustomDrift(Drift):
    baseline = False

class CrashingDrift(Drift):
    parent_pid: int

    def fit(self, history, structure):
        if os.getpid() != self.parent_pid:
            os._exit(9)
        return super().fit(history, structure)
"""
PANEL = build_frame({f"s{seed}": generate_seasonal_series(48 + seed % 7, seed) for seed in range(230)})
SMALL_PANEL = build_frame({f"s{seed}": generate_seasonal_series(48, seed) for seed in range(6)})
MODEL_OVERRIDES = ("models=[theta,ets]", "+models.custom._target_=engine_models.CustomDrift")


@pytest.fixture(scope="module", autouse=True)
def install_user_models(tmp_path_factory):
    """Also makes the local engine start its pool after the first batch."""
    directory = tmp_path_factory.mktemp("models")
    (directory / "engine_models.py").write_text(USER_MODELS_SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        patch.setattr(executor, "MIN_SECONDS_TO_START_POOL", -1e9)
        patch.setattr(executor, "MIN_SECONDS_TO_REUSE_POOL", -1e9)
        yield


def run_and_read_files(directory, *overrides, frame=PANEL):
    run_pipeline(frame, *MODEL_OVERRIDES, *overrides).save(directory)
    return read_files(directory, "**/*.parquet", "metrics/*", "data/output/*.csv")


def run_user_model(*overrides):
    """Return the distinct backtest forecasts of the model that `write_user_model` wrote."""
    result = run_pipeline(SMALL_PANEL, "models=[naive]", *USER_MODEL_OVERRIDES, *overrides)
    return set(result.backtest.query("model == 'mine'")["point"].round())


@pytest.fixture(scope="module")
def serial_files(tmp_path_factory):
    return run_and_read_files(tmp_path_factory.mktemp("serial") / "run", "workers=1")


def test_two_local_workers_give_the_same_bytes_as_one(serial_files, tmp_path):
    assert run_and_read_files(tmp_path / "run", "workers=2") == serial_files


def test_a_local_worker_that_crashes_gives_an_error():
    crashing_model = f"+models.crash={{_target_:engine_models.CrashingDrift,parent_pid:{os.getpid()}}}"
    with pytest.raises(foreproof.InputError, match="crashed"):
        run_pipeline(PANEL, "models=[naive]", crashing_model, "workers=2")


def test_local_workers_run_the_loaded_code_of_a_module_that_is_edited_and_then_reloaded(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_user_model(tmp_path, "11.0")
    importlib.import_module("mine")
    write_user_model(tmp_path, "222.0")
    assert run_user_model("workers=2") == {11}
    for name in "level", "mine":
        importlib.reload(sys.modules[name])
    assert run_user_model("workers=2") == {222}


def test_nested_maps_finish_if_a_model_file_is_edited_between_their_starts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_user_model(tmp_path, "11.0")
    config = validate_settings(compose_packaged_settings([*USER_MODEL_OVERRIDES, "workers=2"], {}))
    values = range(-20, 0)
    with executor.Executor("backtest", config) as stage_executor:
        inner_results = stage_executor.map_tasks(abs, ((1, (value,)) for value in values), len(values))
        first_results = list(islice(inner_results, 3))  # the inner map has started the pool
        write_user_model(tmp_path, "222.0")
        tasks = ((1, (result,)) for result in chain(first_results, inner_results))
        assert list(stage_executor.map_tasks(str, tasks, len(values))) == [str(-value) for value in values]


def test_local_workers_exit_when_their_parent_is_killed(tmp_path):
    write_sales(tmp_path / "sales.csv", shops="abcdef")
    write_user_model(
        tmp_path, "os.getpid() != int(os.environ['PARENT']) and (open('busy', 'w'), signal.pause()) or 1.0"
    )
    script = (
        "import foreproof, os, foreproof.execution.executor as executor\n"
        "executor.MIN_SECONDS_TO_START_POOL = -1e9\n"
        "os.environ['PARENT'] = str(os.getpid())\n"
        f"foreproof.run('sales.csv', 'models=[naive]', 'workers=2', *{USER_MODEL_OVERRIDES})\n"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent_process:
        try:
            wait_until((tmp_path / "busy").exists, 300)
            children = psutil.Process(parent_process.pid).children()
        finally:
            parent_process.kill()

    def list_running_children():
        return [
            child
            for child in psutil.process_iter(["status"])
            if child in children and child.info["status"] != "zombie"
        ]

    try:
        assert len(children) >= 2
        wait_until(lambda: not list_running_children(), 30)
    finally:
        for child in list_running_children():
            child.kill()


def test_a_blas_that_first_loads_inside_a_batch_has_one_thread(tmp_path):
    script = (
        "from foreproof.execution.thread_limit import limit_threads\n"
        "import threadpoolctl\n"
        "with limit_threads():\n"
        "    import scipy.linalg\n"
        "    print({pool['num_threads'] for pool in threadpoolctl.threadpool_info()})\n"
    )
    assert (
        run_process(tmp_path, sys.executable, "-c", script, env={"OPENBLAS_NUM_THREADS": "2"}).stdout
        == "{1}\n"
    )


@pytest.fixture
def cluster(tmp_path):
    """A scheduler on loopback, and a function that starts workers, each in its own directory."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None))
        client = stack.enter_context(Client(scheduler, set_as_default=False))
        workers = []

        def start_workers(worker_count, **environment):
            options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
            command = [
                sys.executable,
                "-m",
                "distributed.cli.dask_worker",
                scheduler.scheduler_address,
                *options,
            ]
            for _ in range(worker_count):
                directory = tmp_path / f"worker{len(workers)}"
                directory.mkdir()
                workers.append(subprocess.Popen(command, cwd=directory, env=os.environ | environment))
                stack.callback(workers[-1].wait)
                stack.callback(workers[-1].kill)
            client.wait_for_workers(len(workers), timeout=120)
            return workers

        yield scheduler, start_workers


def build_dask_overrides(scheduler):
    return "engine=dask", f"scheduler='{scheduler.scheduler_address}'"


def test_dask_gives_the_same_bytes_even_when_a_worker_is_killed(serial_files, cluster, tmp_path):
    scheduler, start_workers = cluster
    killed_worker, _ = start_workers(2)
    assert run_and_read_files(tmp_path / "complete", *build_dask_overrides(scheduler)) == serial_files

    scheduler_state, finished_event = scheduler.scheduler, threading.Event()
    task_count_at_kill = scheduler_state.n_tasks * 3 // 2

    def kill_worker_during_run():
        while scheduler_state.n_tasks < task_count_at_kill and not finished_event.is_set():
            time.sleep(0.005)
        killed_worker.kill()

    threading.Thread(target=kill_worker_during_run, daemon=True).start()
    try:
        assert run_and_read_files(tmp_path / "killed", *build_dask_overrides(scheduler)) == serial_files
        assert killed_worker.poll() is not None
    finally:
        finished_event.set()


def test_dask_workers_get_the_current_helper_modules_of_a_users_model(cluster, tmp_path, monkeypatch):
    scheduler, start_workers = cluster
    start_workers(1)
    monkeypatch.chdir(tmp_path)
    write_user_model(tmp_path, "1.0")
    (tmp_path / "level.py").write_text(
        "def compute_level(y):\n    import lazy_helper\n    return lazy_helper.LEVEL\n"
    )
    for level in 11, 222:
        (tmp_path / "lazy_helper.py").write_text(f"LEVEL = {level}.0\n")
        sys.modules.pop("lazy_helper", None)
        assert run_user_model(*build_dask_overrides(scheduler)) == {level}


def test_a_dask_worker_with_a_different_code_version_is_rejected(cluster, tmp_path):
    scheduler, start_workers = cluster
    package_copy = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "other" / "foreproof")
    with (package_copy / "models" / "theta.py").open("a") as source:
        source.write("# another version\n")
    start_workers(1, PYTHONPATH=str(package_copy.parent))
    with pytest.raises(foreproof.InputError, match="another version"):
        run_pipeline(SMALL_PANEL, *build_dask_overrides(scheduler))


@requires_chronos
def test_a_dask_worker_runs_a_pretrained_model_only_with_the_clients_weights(cluster, tmp_path, monkeypatch):
    scheduler, start_workers = cluster
    start_workers(1)
    monkeypatch.chdir(tmp_path)
    write_random_checkpoint(tmp_path / "network", 2)
    overrides = ("models=[chronos2]", "models.chronos2.checkpoint=network", "backtest=none")
    write_random_checkpoint(tmp_path / "worker0/network", 2, seed=1)
    with pytest.raises(foreproof.InputError, match="other weights"):
        run_pipeline(SMALL_PANEL, *overrides, *build_dask_overrides(scheduler))
    write_random_checkpoint(tmp_path / "worker0/network", 2)
    actual = run_pipeline(SMALL_PANEL, *overrides, *build_dask_overrides(scheduler)).forecast["point"]
    assert list(actual) == pytest.approx(
        list(run_pipeline(SMALL_PANEL, *overrides).forecast["point"]), rel=1e-4
    )


@pytest.mark.parametrize("hierarchy_overrides", [(), HIERARCHY_OVERRIDES], ids=["aggregations", "hierarchy"])
def test_totals_give_the_same_bytes_on_local_workers_and_on_dask(cluster, tmp_path, hierarchy_overrides):
    scheduler, start_workers = cluster
    start_workers(1)
    engines = {"serial": ["workers=1"], "pool": ["workers=2"], "dask": build_dask_overrides(scheduler)}
    overrides = *AGGREGATION_OVERRIDES, *hierarchy_overrides, "backtest.schemes.expanding.count=4"
    serial_files, pool_files, dask_files = (
        run_and_read_files(tmp_path / name, *overrides, *engine_overrides, frame=build_store_panel())
        for name, engine_overrides in engines.items()
    )
    assert any(str(path).endswith("levels.parquet") for path in serial_files) == bool(hierarchy_overrides)
    assert pool_files == serial_files
    assert dask_files == serial_files


def test_a_panel_model_gives_the_same_bytes_on_dask(cluster, tmp_path):
    scheduler, start_workers = cluster
    start_workers(1)
    overrides = PANEL_MODEL_OVERRIDE, "forecast.model=pooled"
    expected = run_and_read_files(tmp_path / "local", *overrides, "workers=1")
    assert run_and_read_files(tmp_path / "dask", *overrides, *build_dask_overrides(scheduler)) == expected
