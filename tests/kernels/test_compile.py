import resource
import shutil
import sys

import numba
import pytest
from cli_helpers import read_files, run_process

from foreproof.core.package_paths import PACKAGE_DIRECTORY
from foreproof.kernels.compile import VerifiedCacheFile, get_kernel_cache_directory, kernel

KERNEL_SCRIPT = """
import numpy as np
from foreproof.kernels.stationarity import compute_kpss_statistic
print(compute_kpss_statistic(np.sin(np.arange(99.0)), 3).hex())
"""
CORRUPTIONS = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "flipped": lambda content: content[:-99] + bytes([content[-99] ^ 0xFF]) + content[-98:],
}


def call_kernel(directory, cache_directory, **options):
    """Run in a new process, which imports the copy of foreproof in `directory` if there is one."""
    environment = {"FOREPROOF_CACHE": str(cache_directory)}
    return run_process(directory, sys.executable, "-c", KERNEL_SCRIPT, env=environment, **options)


@pytest.fixture(scope="module")
def cold_run(tmp_path_factory):
    """The output of a process that compiled the kernel, and the cache that it wrote."""
    directory = tmp_path_factory.mktemp("cold")
    process = call_kernel(directory, directory / "cache")
    assert process.stderr.count("Compiling") == 1 and float.fromhex(process.stdout) > 0
    return process.stdout, directory / "cache"


def test_a_copy_of_the_package_shares_the_cache_until_any_kernel_is_edited(cold_run, tmp_path):
    expected, cache_directory = cold_run
    cache_directory = shutil.copytree(cache_directory, tmp_path / "cache")
    package_copy = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "foreproof")
    process = call_kernel(tmp_path, cache_directory)
    assert (process.stdout, process.stderr) == (expected, "")
    with (package_copy / "kernels" / "ets.py").open("a") as source:
        source.write("# edited\n")
    assert "Compiling" in call_kernel(tmp_path, cache_directory).stderr


@pytest.mark.parametrize(
    ("suffix", "corruption"),
    [
        (".nbi", "emptied"),
        (".nbi", "truncated"),
        (".nbc", "emptied"),
        (".nbc", "truncated"),
        (".nbc", "flipped"),
    ],
)
def test_a_corrupt_cache_file_is_recompiled_once_and_gives_the_cold_result(
    cold_run, tmp_path, suffix, corruption
):
    expected, cache_directory = cold_run
    cache_directory = shutil.copytree(cache_directory, tmp_path / "cache")
    for path in cache_directory.rglob(f"*{suffix}"):
        path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))
    first_process, second_process = (
        call_kernel(tmp_path, cache_directory),
        call_kernel(tmp_path, cache_directory),
    )
    assert first_process.stdout == second_process.stdout == expected
    assert "Compiling" in first_process.stderr and "Compiling" not in second_process.stderr


def test_a_full_disk_while_saving_gives_the_cold_result_and_no_partial_file(cold_run, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert call_kernel(tmp_path, tmp_path / "cache", preexec_fn=limit_file_size).stdout == cold_run[0]
    assert read_files(tmp_path / "cache") == {}


def test_an_unusable_cache_directory_gives_the_cold_result(cold_run, tmp_path):
    (tmp_path / "file").touch()
    assert call_kernel(tmp_path, tmp_path / "file").stdout == cold_run[0]


def test_a_data_file_that_another_signature_overwrote_is_a_cache_miss(tmp_path):
    cache_file = VerifiedCacheFile(str(tmp_path), "kernel", "stamp")
    cache_file.save("float64", "first")
    cache_file.save("int64", "second")
    shutil.copyfile(tmp_path / "kernel.2.nbc", tmp_path / "kernel.1.nbc")
    assert (cache_file.load("float64"), cache_file.load("int64")) == (None, "second")


def test_other_functions_keep_numbas_default_cache():
    def double_value(x):
        return 2 * x

    assert kernel(double_value).stats.cache_path == str(get_kernel_cache_directory())
    assert numba.njit(cache=True)(double_value).stats.cache_path != str(get_kernel_cache_directory())
