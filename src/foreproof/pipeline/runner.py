"""Run stages: all in one process for `foreproof run`, or one at a time for DVC."""

from importlib import import_module
from pathlib import Path
from typing import Any

from foreproof.config.schema import Config
from foreproof.core.import_path import extend_import_path
from foreproof.pipeline.notice_printer import NoticePrinter
from foreproof.storage.file_change_guard import require_unchanged_files
from foreproof.storage.workspace import STAGES, Workspace

_DEFAULT_PRINTER = NoticePrinter()


def run_to_forecast(
    config: Config,
    workspace: Workspace,
    source: Any,
    printer: NoticePrinter = _DEFAULT_PRINTER,
    defers_outputs: bool = False,
) -> None:
    """Run every stage except the report. `source` is a path or a table."""
    config.compute_checkpoint_digests()  # a missing extra or checkpoint stops the run before any work
    with require_unchanged_files([source] if isinstance(source, Path) else []):
        run_stage("ingest", config, workspace, source, printer=printer)
    check_forecast_size(config, workspace)
    if config.evidence.series:  # an unknown id stops the run before the backtest
        from foreproof.execution.stage_context import StageContext

        StageContext.open("identify", config, workspace).select_evidence_ids()
    _run_module("backtest", config, workspace)
    _run_module("last_window", config, workspace, defers_outputs)
    for name in STAGES[1 : STAGES.index("forecast") + 1]:
        printer.print_notices(workspace, name)
    if config.forecast.tables:
        run_stage("table", config, workspace)


def run_stage(
    name: str,
    config: Config,
    workspace: Workspace,
    *arguments: Any,
    printer: NoticePrinter = _DEFAULT_PRINTER,
) -> None:
    _run_module(name, config, workspace, *arguments)
    if name not in ("table", "report"):
        printer.print_notices(workspace, name)


def _run_module(name: str, config: Config, workspace: Workspace, *arguments: Any) -> None:
    with extend_import_path(Path.cwd()):  # a user's model may import its helper modules inside a method
        import_module(f"foreproof.pipeline.{name}").run(config, workspace, *arguments)


def check_forecast_size(config: Config, workspace: Workspace) -> None:
    """Raise InputError for a horizon that is too long or too short. Called after ingest, before any fit."""
    if config.forecast.horizon or config.forecast.aggregations:
        from foreproof.execution.stage_context import StageContext

        context = StageContext.open("forecast", config, workspace)
        horizon = context.source.get_horizon(config.forecast.horizon)
        context.check_forecast_size(horizon)
        if aggregations := config.forecast.aggregations:
            from foreproof.totals.spans import check_aggregations

            check_aggregations(
                aggregations, context.metadata.calendar, context.source.timeline.end_time, horizon
            )
