"""Time the learned models, the totals, the dataset options and the commands that read a stored run."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from documentation import publish_table
from feature_inputs import generate_inputs
from harness import GIT_IDENTITY_VARIABLES, REPOSITORY_ROOT, measure_call, measure_command, run_foreproof

import foreproof

# The arguments of `generate_inputs`: the series count, length, frequency, seasonal period and horizon.
SHAPES = [(12, 130, "7D", 52, 13), (1_000, 130, "7D", 52, 13), (1, 40_000, "h", 24, 48)]
FORMAT_1_PROJECT = REPOSITORY_ROOT / "tests/stored/format_1_project.tar.gz"
COLUMN_FLAGS = ("--time", "time", "--target", "y", "--id", "id")
SHARED_OVERRIDES = ("report=none", "reuse.enabled=false", "workers=1")
LEARNED_MODELS = ("autoregression", "gradient_boosting", "empirical")
AGGREGATION_OVERRIDES = (
    "+forecast.aggregations.next={function:sum,steps:4}",
    "+forecast.aggregations.peak={function:max,steps:13}",
)
QUANTILES_OVERRIDE = "forecast.quantiles=[0.05,0.5,0.9,0.99]"
ATTRIBUTES_OVERRIDE = "dataset.attributes=[region]"
AVAILABLE_OVERRIDE = "dataset.available=in_stock"
AS_OF_OVERRIDE = "dataset.as_of=published"
LEVELS_OVERRIDE = "hierarchy.levels=[[],[region]]"
REGRESSOR_OVERRIDE = "dataset.regressors=[price]"
PATH_COUNT = 200


@dataclass(frozen=True)
class Run:
    label: str
    overrides: tuple[str, ...] = ()
    input_name: str = "history"
    models: tuple[str, ...] = ("theta",)

    def list_overrides(self) -> list[str]:
        return [f"models=[{','.join(self.models)}]", *SHARED_OVERRIDES, *self.overrides]


@dataclass(frozen=True)
class Timing:
    """CPU seconds, or None if the interface lacks the feature."""

    label: str
    command_seconds: float | None = None
    python_seconds: float | None = None

    def format_cell(self) -> str:
        return " / ".join(
            "–" if seconds is None else f"{seconds:.{2 if seconds < 1 else 1}f}"
            for seconds in (self.command_seconds, self.python_seconds)
        )


RUNS = {
    "plain": Run("a plain run"),
    **{name: Run(f"`{name}`", models=(name,)) for name in LEARNED_MODELS},
    "aggregations": Run("`forecast.aggregations`, a sum and a maximum", AGGREGATION_OVERRIDES),
    "quantiles": Run("`forecast.quantiles`, four", (QUANTILES_OVERRIDE,)),
    "hierarchy": Run("`hierarchy.levels`, a total and regions", (ATTRIBUTES_OVERRIDE, LEVELS_OVERRIDE)),
    "as_of": Run("`dataset.as_of`, three reports of each value", (AS_OF_OVERRIDE,), "vintages"),
    "attributes": Run("`dataset.attributes`", (ATTRIBUTES_OVERRIDE,)),
    "available": Run("`dataset.available`", (AVAILABLE_OVERRIDE,)),
    "regressor": Run("a regressor", (REGRESSOR_OVERRIDE,), "planned"),
}
# There are two, because a hierarchy cannot be combined with `dataset.as_of`.
DVC_RUNS = {
    "dvc_totals": Run(
        "`dvc exp run`, every setting above but `as_of`",
        (
            *AGGREGATION_OVERRIDES,
            *(
                QUANTILES_OVERRIDE,
                ATTRIBUTES_OVERRIDE,
                LEVELS_OVERRIDE,
                AVAILABLE_OVERRIDE,
                REGRESSOR_OVERRIDE,
            ),
        ),
        "planned",
    ),
    "dvc_models": Run(
        "`dvc exp run`, `as_of` and the three models", (AS_OF_OVERRIDE,), "vintages", LEARNED_MODELS
    ),
}


class FeatureBenchmark:
    """Measures the features on the inputs of one shape, which it writes to `directory` as CSV."""

    def __init__(self, shape: tuple[int, int, str, int, int], directory: Path) -> None:
        self.directory, self.tables = directory, generate_inputs(*shape)
        self.paths = {name: directory / f"{name}.csv" for name in self.tables}
        for name, table in self.tables.items():
            table.to_csv(self.paths[name], index=False)

    def iter_timings(self) -> Iterator[Timing]:
        yield from map(self.measure_run, RUNS)
        yield from self.iter_stored_run_timings()
        yield self.measure_upgrade()
        yield from map(self.measure_dvc_run, DVC_RUNS)

    def run_in_python(self, name: str) -> foreproof.Result:
        return run_foreproof(self.tables[RUNS[name].input_name], *RUNS[name].list_overrides())

    def measure_run(self, name: str) -> Timing:
        """Leave the command's results in the subdirectory `name`."""
        run = RUNS[name]
        arguments = self.paths[run.input_name], *COLUMN_FLAGS, "--out", name, *run.list_overrides()
        return Timing(
            run.label, self._measure_subcommand("run", *arguments), measure_call(self.run_in_python, name)[1]
        )

    def iter_stored_run_timings(self) -> Iterator[Timing]:
        """Read the results of `measure_run("plain")` and `measure_run("regressor")`."""
        # `foreproof run` always writes the components, and `foreproof.run()` defers them until first access.
        yield Timing(
            "components", None, measure_call(getattr, self.run_in_python("regressor"), "components")[1]
        )
        result, load_seconds = measure_call(foreproof.load, self.directory / "regressor")
        yield Timing("`load`", None, load_seconds)
        yield Timing(f"{PATH_COUNT} sample paths", None, measure_call(result.sample_paths, PATH_COUNT)[1])
        for option, input_name in (("future", "scenario"), ("data", "update")):
            yield Timing(
                f"`predict --{option}`",
                self._measure_subcommand("predict", "regressor", f"--{option}", self.paths[input_name]),
                measure_call(result.predict, **{option: self.tables[input_name]})[1],
            )
        yield Timing(
            "`score`",
            self._measure_subcommand("score", "regressor", self.paths["actuals"]),
            measure_call(foreproof.score, result, self.tables["actuals"])[1],
        )
        yield Timing(
            "`compare` with the plain run",
            self._measure_subcommand("compare", "plain", "regressor"),
            measure_call(foreproof.compare, self.directory / "plain", result)[1],
        )
        yield Timing("`export`, xlsx", self._measure_subcommand("export", "regressor", "forecast.xlsx"))
        if self.tables["history"]["time"].dt.hour.any():  # the hubverse format needs steps of whole days
            yield Timing("`export`, hubverse")
        else:
            yield Timing("`export`, hubverse", self._measure_subcommand("export", "regressor", "hub.csv"))

    def measure_upgrade(self) -> Timing:
        project = self.directory / "format_1"
        shutil.unpack_archive(FORMAT_1_PROJECT, project)
        shutil.copyfile(self.paths["history"], project / "data/raw/sales.csv")
        return Timing("`upgrade` from version 0.1.0", self._measure_subcommand("upgrade", project))

    def measure_dvc_run(self, name: str) -> Timing:
        run = DVC_RUNS[name]
        self._measure_subcommand("init", name, self.paths[run.input_name], *COLUMN_FLAGS)
        options = [f"--set-param={override}" for override in run.list_overrides()]
        usage = measure_command(
            "dvc", "exp", "run", *options, cwd=self.directory / name, **GIT_IDENTITY_VARIABLES
        )
        return Timing(run.label, usage.cpu_seconds)

    def _measure_subcommand(self, *arguments: Any) -> float:
        return measure_command(
            "foreproof", *arguments, cwd=self.directory, **GIT_IDENTITY_VARIABLES
        ).cpu_seconds


def warm_up() -> None:
    """Load the libraries and kernels of every feature into this process."""
    tables = generate_inputs(*SHAPES[0])
    for run in DVC_RUNS.values():
        result = run_foreproof(tables[run.input_name], *run.list_overrides())
        foreproof.score(result, tables["actuals"].assign(published=tables["actuals"]["time"]))
    foreproof.compare(result, result)


def measure_shape(shape: tuple[int, int, str, int, int]) -> list[Timing]:
    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stderr(io.StringIO()):
        return list(FeatureBenchmark(shape, Path(directory)).iter_timings())


def main(is_smoke_test: bool) -> None:
    shapes = SHAPES[:1] if is_smoke_test else SHAPES
    warm_up()
    rows = [
        (timings[0].label, *(timing.format_cell() for timing in timings))
        for timings in zip(*map(measure_shape, shapes), strict=True)
    ]
    columns = ["series × points", *(f"{shape[0]:,} × {shape[1]:,}" for shape in shapes)]
    publish_table("features", "python benchmarks/speed.py features", columns, rows, is_smoke_test)
