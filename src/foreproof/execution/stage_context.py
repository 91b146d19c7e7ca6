"""What the stages share: the settings, the stored panel, the executor, and writers for their tables."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa

from foreproof.config.schema import Config
from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.core.series import PanelMetadata
from foreproof.core.tasks import Task
from foreproof.execution.executor import map_batches
from foreproof.forecasting.panel_source import PanelSource
from foreproof.forecasting.series_state import SeriesState
from foreproof.forecasting.spec import ForecastSpec
from foreproof.forecasting.state_tables import StateReader, StateTables, restore_states
from foreproof.storage.notice_table import NoticeWriter, open_notice_writer
from foreproof.storage.parquet import open_table_writers
from foreproof.storage.series_table import read_panel_metadata
from foreproof.storage.workspace import Workspace

MAX_FORECAST_ROWS = 500_000_000


@dataclass(frozen=True)
class StageBatch:
    """A stage's output for one batch of series."""

    tables: dict[str, pa.Table]
    notices: list[Notice] = field(default_factory=list)


StateStep = Callable[[list[SeriesState]], StageBatch]  # adds its results to the states too


@dataclass(frozen=True)
class StageContext:
    name: str
    config: Config
    workspace: Workspace
    metadata: PanelMetadata
    spec: ForecastSpec
    source: PanelSource

    @classmethod
    def open(cls, name: str, config: Config, workspace: Workspace) -> StageContext:
        metadata = read_panel_metadata(workspace.series)
        source = PanelSource(workspace, metadata, config.effects.known)
        return cls(name, config, workspace, metadata, config.build_forecast_spec(metadata), source)

    def map_tasks[Result](
        self, function: Callable[..., Result], tasks: Iterable[Task], total: int | None = None
    ) -> Iterator[Result]:
        """Run `tasks` on the configured engine. `total` is their progress units, by default the series."""
        return map_batches(function, tasks, total or self.metadata.series_count, self.name, self.config)

    def map_states(self, step: StateStep, last_stage: str) -> Iterator[StageBatch]:
        """Call `step` with each batch's states, restored from the stages up to `last_stage`."""
        reader = StateReader(self.workspace, last_stage)
        tasks = ((len(ids), (reader.take_tables(ids),)) for ids in self.source.iter_id_batches())
        return self.map_tasks(partial(_restore_and_call, self.spec, step), tasks)

    def open_notices(self) -> AbstractContextManager[NoticeWriter]:
        return open_notice_writer(self.workspace, self.name)

    def write_batches(self, batches: Iterable[StageBatch], notices: NoticeWriter) -> None:
        with open_table_writers() as write_table:
            for batch in batches:
                self.write_batch(batch, write_table, notices)

    def write_batch(
        self, batch: StageBatch, write_table: Callable[[Path, pa.Table], None], notices: NoticeWriter
    ) -> None:
        """Append each table to its file in the stage's directory."""
        for name, table in batch.tables.items():
            write_table(self.workspace.get_interim_path(self.name, name), table)
        notices.add_notices(batch.notices)

    def select_evidence_ids(self) -> frozenset[str]:
        settings, matched_ids = self.config.evidence, list[str]()
        expected_count = len(set(settings.series)) or settings.limit
        for series_ids in self.source.iter_id_batches():
            matched_ids += [
                series_id for series_id in series_ids if series_id in settings.series or not settings.series
            ]
            if len(matched_ids) >= expected_count:
                break
        if missing_ids := set(settings.series) - set(matched_ids):
            raise InputError(
                f"evidence.series names {min(missing_ids)!r}, which is not a series in the data."
            )
        return frozenset(matched_ids[:expected_count])

    def check_forecast_size(self, horizon: int) -> None:
        if horizon * self.metadata.series_count > MAX_FORECAST_ROWS:
            raise InputError(
                f"{self.metadata.series_count:,} series by {horizon:,} steps is past the limit of "
                f"{MAX_FORECAST_ROWS:,} forecast rows. Lower forecast.horizon."
            )


def _restore_and_call(spec: ForecastSpec, step: StateStep, tables: StateTables) -> StageBatch:
    return step(list(restore_states(spec, tables).values()))
