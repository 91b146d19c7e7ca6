"""Read the source into the series table and its companion tables."""

from typing import Any

import pyarrow as pa
from threadpoolctl import threadpool_limits

from foreproof.config.schema import Config
from foreproof.core.errors import InputError
from foreproof.core.notices import build_notices_table
from foreproof.ingest.panel import ingest_source
from foreproof.storage.parquet import write_table
from foreproof.storage.series_table import write_companion_table, write_series
from foreproof.storage.workspace import Workspace


def run(config: Config, workspace: Workspace, source: Any = None) -> None:
    """`source` is a path or an in-memory table. It defaults to `dataset.path`, relative to the workspace."""
    if source is None:
        if config.dataset.path is None:
            raise InputError("There is no file to read. Set dataset.path.")
        source = workspace.root / config.dataset.path
    with threadpool_limits(1):  # the search for totals solves small systems, on which BLAS threads only spin
        result = ingest_source(source, config.dataset)
    if config.hierarchy.levels:
        from foreproof.totals.summed_panel import add_hierarchy

        result = add_hierarchy(result, config.hierarchy.levels, config.dataset)
    last_ids = write_series(workspace.series, result.tables, result.panel)
    for name, tables in (
        ("keys", result.keys),
        ("vintages", result.vintage_tables),
        ("parts", result.part_tables),
    ):
        write_companion_table(workspace.get_interim_path("ingest", name), tables, last_ids)
    write_table(
        workspace.get_interim_path("ingest", "notices"), build_notices_table("ingest", result.notices)
    )
    del result
    pa.default_memory_pool().release_unused()  # later stages hold only a batch
