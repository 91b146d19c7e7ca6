"""A temporary workspace with a stored run's fitted parameters, and new observations or regressors."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from foreproof.config.schema import Config
from foreproof.core.errors import InputError
from foreproof.ingest.updates import PanelUpdater
from foreproof.pipeline import impute
from foreproof.pipeline.notice_printer import NoticePrinter
from foreproof.storage.parquet import TableReader, read_table, write_table
from foreproof.storage.series_table import read_panel_metadata, write_companion_table, write_series
from foreproof.storage.workspace import Workspace
from foreproof.totals.summed_panel import compute_sums

_FITTED_STAGES = ("transform", "identify", "fit", "backtest")


@contextmanager
def open_updated_workspace(
    config: Config, workspace: Workspace, data: Any = None, future: Any = None
) -> Iterator[Workspace]:
    """Apply `data` and then `future`, each a path or a table, to a copy. Only imputation is repeated."""
    if data is None and future is None:
        yield workspace
        return
    panel = read_panel_metadata(workspace.series)
    table = read_table(workspace.series)
    if panel.hierarchy_levels:  # the sums are recomputed from the updated bottom series
        table = table.filter(~pc.field("id").isin(panel.total_ids))
    vintages = read_table(workspace.get_interim_path("ingest", "vintages")) if panel.has_vintages else None
    updater = PanelUpdater(table, panel, config.dataset, [], vintages)
    if data is not None:
        updater.add_observations(data)
    if future is not None:
        if config.effects.known == ():
            raise InputError(
                "The run has effects.known=[], so it reads no regressor ahead and a plan has no effect."
            )
        updater.set_future_regressors(future)
    table = updater.table
    if panel.hierarchy_levels:
        table = compute_sums(
            table, read_table(workspace.get_interim_path("ingest", "keys")), panel, updater.notices
        )
    with NoticePrinter().collect_notices("predict") as notices:
        notices.add_notices(updater.notices)
    with tempfile.TemporaryDirectory(prefix="foreproof-") as directory:
        updated_workspace = Workspace(Path(directory))
        last_ids = write_series(updated_workspace.series, table, panel)
        if (path := workspace.get_interim_path("ingest", "keys")).exists():
            write_companion_table(
                updated_workspace.get_interim_path("ingest", "keys"), read_table(path), last_ids
            )
        if updater.vintages is not None:
            write_companion_table(
                updated_workspace.get_interim_path("ingest", "vintages"), updater.vintages, last_ids
            )
        for stage in _FITTED_STAGES:
            stage_directory = workspace.get_interim_path(stage, "notices").parent
            shutil.copytree(
                stage_directory, updated_workspace.root / stage_directory.relative_to(workspace.root)
            )
        # The migration of format 1's lessons reads the calibration levels from this table's columns.
        with TableReader(workspace.backtest) as reader:
            write_table(updated_workspace.backtest, reader.schema.empty_table())
        impute.run(config, updated_workspace)
        yield updated_workspace
