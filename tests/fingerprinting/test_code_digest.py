"""A model's digest, and the window cache that is keyed by it."""

import sys

import pytest
from cli_helpers import (
    USER_MODEL_SOURCE,
    run_process,
    wait_past_start_time_resolution,
    write_sales,
    write_user_model,
)

DIGEST_SCRIPT = """
from foreproof.fingerprinting.code_digest import compute_model_digest
def print_digest(model_class):
    print(compute_model_digest(model_class()))
"""
BACKTEST_SCRIPT = """
import foreproof, hashlib
def print_backtest(target, *overrides):
    model = f"+models.mine={{_target_:{target},transform:{{scale:none}}}}"
    result = foreproof.run("sales.csv", "models=[naive]", model, "workers=1", *overrides)
    points = set(result.backtest.query("model == 'mine'").point.round())
    print(*points, hashlib.sha256(result.backtest.to_parquet()).hexdigest())
"""


def run_python(directory, *arguments):
    return run_process(directory, sys.executable, *arguments).stdout.splitlines()


@pytest.fixture
def model_directory(tmp_path):
    write_sales(tmp_path / "sales.csv")
    write_user_model(tmp_path, "111.0")
    return tmp_path


def test_the_digest_of_a_model_in_a_script_is_repeatable_and_covers_its_helper_module(model_directory):
    (model_directory / "script.py").write_text(USER_MODEL_SOURCE + DIGEST_SCRIPT + "print_digest(Flat)")
    wait_past_start_time_resolution()
    (first_digest,), (second_digest,) = (
        run_python(model_directory, "script.py"),
        run_python(model_directory, "script.py"),
    )
    write_user_model(model_directory, "222.0")
    wait_past_start_time_resolution()
    assert first_digest == second_digest
    assert len({first_digest, *run_python(model_directory, "script.py"), "None"}) == 3


def test_the_digest_covers_the_values_of_globals_and_is_none_if_one_cannot_be_serialised(model_directory):
    write_user_model(model_directory, "LEVEL")
    wait_past_start_time_resolution()
    script = (
        "import level, mine, threading\nfor level.LEVEL in 1, 2, 1, threading.Lock(): print_digest(mine.Flat)"
    )
    first_digest, second_digest, third_digest, fourth_digest = run_python(
        model_directory, "-c", DIGEST_SCRIPT + script
    )
    assert first_digest == third_digest != second_digest
    assert fourth_digest == "None" not in (first_digest, second_digest)


def test_a_class_with_no_file_has_no_digest_and_a_builtin_model_has_one(model_directory):
    script = "print_digest(Flat)\nfrom foreproof.models.naive import Naive\nprint_digest(Naive)"
    notebook_digest, builtin_digest = run_python(
        model_directory, "-c", USER_MODEL_SOURCE + DIGEST_SCRIPT + script
    )
    assert notebook_digest == "None" != builtin_digest


def test_after_an_edit_to_a_scripts_helper_module_the_backtest_equals_an_uncached_run(model_directory):
    backtest_calls = "print_backtest('__main__.Flat')\nprint_backtest('__main__.Flat', 'reuse.enabled=false')"
    (model_directory / "script.py").write_text(USER_MODEL_SOURCE + BACKTEST_SCRIPT + backtest_calls)
    for level in "111.0", "222.0":
        write_user_model(model_directory, level)
        wait_past_start_time_resolution()
        cached_output, uncached_output = run_python(model_directory, "script.py")
        assert cached_output == uncached_output and cached_output.startswith(level)


def test_a_file_edited_after_import_has_no_digest_and_leaves_no_stale_window(model_directory):
    wait_past_start_time_resolution()
    notebook_script = (
        "import mine, pathlib\n"
        "print_digest(mine.Flat)\n"
        "path = pathlib.Path('level.py')\n"
        "path.write_text(path.read_text().replace('111', '222'))\n"
        "print_digest(mine.Flat)\n"
        "print_backtest('mine.Flat')\n"
    )
    digest_before_edit, digest_after_edit, backtest_output = run_python(
        model_directory, "-c", DIGEST_SCRIPT + BACKTEST_SCRIPT + notebook_script
    )
    assert digest_before_edit != "None" == digest_after_edit and backtest_output.startswith("111.0")
    wait_past_start_time_resolution()
    backtest_calls = "print_backtest('mine.Flat')\nprint_backtest('mine.Flat', 'reuse.enabled=false')"
    cached_output, uncached_output = run_python(model_directory, "-c", BACKTEST_SCRIPT + backtest_calls)
    assert cached_output == uncached_output and cached_output.startswith("222.0")
