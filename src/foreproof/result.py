"""`Result`: one run's tables, in a temporary directory that it owns."""

# pandas and matplotlib are imported lazily, and `inspect.signature` would fail on annotations that name them.
from __future__ import annotations

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from foreproof.config.schema import Config, validate_settings
from foreproof.core.dotted_keys import Params
from foreproof.core.errors import InputError
from foreproof.core.import_path import extend_import_path
from foreproof.pipeline.runner import run_stage
from foreproof.project.stored_results import require_current_data
from foreproof.storage.atomic import write_atomically
from foreproof.storage.output_directory import publish_results
from foreproof.storage.parquet import read_table
from foreproof.storage.workspace import STAGES, Workspace
from foreproof.storage.yaml_files import write_yaml

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Result:
    """One run's tables, each read on first access. Its files are deleted with it, unless you `save` them."""

    def __init__(
        self, params: Params, dataset_path: Path | None, source_directory: Path | None = None
    ) -> None:
        """`source_directory` is the directory that the result was loaded from."""
        self._params, self._dataset_path, self._source_directory = params, dataset_path, source_directory
        self._workspace = Workspace(Path(tempfile.mkdtemp(prefix="foreproof-")))
        weakref.finalize(self, _remove_directory, self._workspace.root, os.getpid())
        write_yaml(self._workspace.params, params)

    @cached_property
    def series(self) -> pd.DataFrame:
        """The data as they were read: id, time, y and the regressors."""
        return read_table(self._workspace.series).to_pandas()

    @cached_property
    def backtest(self) -> pd.DataFrame:
        """Each forecast from a past cutoff, with the actual value."""
        return read_table(self._workspace.backtest).to_pandas()

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each scheme and model: its metrics, and the `windows` and `series` that they cover."""
        import pandas as pd

        key_columns = ["scheme", "model"]
        rows = [
            {"scheme": scheme, "model": model, **metrics}
            for scheme, models in json.loads(self._workspace.scores.read_bytes()).items()
            for model, metrics in models.items()
        ]
        if not rows:
            return pd.DataFrame(columns=[*key_columns, "windows", "series"])
        series_scores = read_table(
            self._workspace.get_interim_path("backtest", "scores"), [*key_columns, "windows"]
        )
        window_counts = series_scores.to_pandas().query("windows > 0").groupby(key_columns)["windows"]
        counts_by_model = window_counts.agg(windows="sum", series="size")
        scores = pd.DataFrame(rows)
        return scores.join(
            counts_by_model.reindex(pd.MultiIndex.from_frame(scores[key_columns]), fill_value=0),
            on=key_columns,
        )

    @cached_property
    def forecast(self) -> pd.DataFrame:
        """A row for each series and step ahead."""
        return read_table(self._workspace.forecast).to_pandas()

    @cached_property
    def aggregations(self) -> pd.DataFrame:
        """A row for each entry of `forecast.aggregations`, series and period."""
        import pandas as pd

        if not self._workspace.aggregations.exists():  # format 1
            return pd.DataFrame(columns=["name", "id", "start", "end", "point", "mean"])
        return read_table(self._workspace.aggregations).to_pandas()

    @cached_property
    def components(self) -> pd.DataFrame:
        """A row for each series, time and component. Those of one time add up to the forecast's `mean`."""
        self._compute_components()
        return read_table(self._workspace.components).to_pandas()

    def _compute_components(self) -> None:
        """Write the components table if it is missing, because `run` does not compute it."""
        from foreproof.execution.stage_context import StageContext
        from foreproof.prediction.components import write_components

        if not self._workspace.components.exists():
            with self._import_user_models():
                write_components(StageContext.open("components", self._config, self._workspace))

    @cached_property
    def notices(self) -> pd.DataFrame:
        """Every repair, inferred setting and failed fit."""
        tables = (read_table(self._workspace.get_interim_path(stage, "notices")) for stage in STAGES[:-1])
        return pa.concat_tables(tables).to_pandas()

    def predict(self, horizon: int | None = None, future: Any = None, data: Any = None) -> pd.DataFrame:
        """Forecast `horizon` steps, by default the run's own number, from the stored parameters.

        `future` is a scenario for the regressors, and `data` newer observations. Each is a table or a path.
        """
        from foreproof.pipeline.notice_printer import NoticePrinter
        from foreproof.pipeline.update import open_updated_workspace
        from foreproof.prediction.queries import iter_horizon_forecasts

        if horizon is not None and (isinstance(horizon, bool) or not hasattr(horizon, "__index__")):
            raise InputError(f"horizon must be an integer number of steps, not {horizon!r}.")
        if self._source_directory and data is None:
            require_current_data(Workspace(self._source_directory))
        data, future = (
            Path(source).expanduser() if isinstance(source, str) else source for source in (data, future)
        )
        horizon = None if horizon is None else int(horizon)
        with (
            self._import_user_models(),
            NoticePrinter(1).collect_notices("predict") as notices,
            open_updated_workspace(self._config, self._workspace, data, future) as workspace,
        ):
            table = pa.concat_tables(iter_horizon_forecasts(self._config, workspace, horizon, notices))
        return table.to_pandas()

    def sample_paths(self, path_count: int = 1000, seed: int = 0) -> pd.DataFrame:
        """Draw from the joint forecast: a `value` for each `id`, `path` and `time`."""
        from foreproof.prediction.sample_paths import draw_sample_paths

        for name, value, minimum in (("path_count", path_count, 1), ("seed", seed, 0)):
            if isinstance(value, bool) or not hasattr(value, "__index__") or value < minimum:
                raise InputError(f"{name} must be an integer of at least {minimum}, not {value!r}.")
        with self._import_user_models():
            return draw_sample_paths(self._config, self._workspace, int(path_count), int(seed)).to_pandas()

    def plot(self, id: str | None = None, ax: Axes | None = None) -> Figure:
        """Plot one series, by default the first, with its forecast: on `ax`, or else on a new figure."""
        from foreproof.report.notebook import render_inline_png
        from foreproof.report.plot import plot_forecast

        figure = plot_forecast(self._workspace, id, ax)
        if ax is None:  # IPython can display a Figure only after pyplot has activated its inline backend
            vars(figure)["_repr_png_"] = partial(render_inline_png, figure)
        return figure

    def save(self, dir: str | os.PathLike[str]) -> Path:
        """Write the files that `foreproof run --out` writes, including the report."""
        from foreproof.pipeline.forecast import write_deferred_csv_files

        directory = Path(dir).expanduser()
        if not self._workspace.forecast_csv.exists():
            write_deferred_csv_files(self._workspace)
        if not self._source_directory:
            self._compute_components()
        with publish_results(directory, self._dataset_path) as workspace, self._import_user_models():
            shutil.copytree(self._workspace.root, workspace.root, dirs_exist_ok=True)
            run_stage("report", validate_settings(self._params), workspace)
        return directory

    @cached_property
    def _config(self) -> Config:
        """Validated on first use, so that reading the tables does not import the user's models."""
        with self._import_user_models():
            return validate_settings(self._params | {"engine": "local"})

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return json.loads(self._workspace.summary.read_bytes())

    @contextmanager
    def _import_user_models(self) -> Iterator[None]:
        with extend_import_path(self._source_directory or Path.cwd()), extend_import_path(Path.cwd()):
            yield

    def __getstate__(self) -> dict[str, Any]:
        """Include the files' contents, because the temporary directory does not outlive this object."""
        root = self._workspace.root
        files = {
            path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()
        }
        return {"arguments": (self._params, self._dataset_path, self._source_directory), "files": files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Result.__init__(self, *state["arguments"])
        for name, content in state["files"].items():
            with write_atomically(self._workspace.root / name) as temporary_path:
                temporary_path.write_bytes(content)

    def __repr__(self) -> str:
        return "<foreproof.Result: {series:,} series, {horizon:,} steps ahead, from {model}>".format(
            **self._summary
        )

    def _repr_html_(self) -> str:
        from foreproof.report.notebook import render_inline_html

        return render_inline_html(self._workspace, repr(self).strip("<>"))


def _remove_directory(directory: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # a forked child inherits the finalizer
        shutil.rmtree(directory, ignore_errors=True)
