"""Rerun one of two runs on the other's newer data, so that a comparison measures only the configuration."""

import hashlib
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from foreproof.comparison.git import create_worktree, is_ancestor
from foreproof.comparison.losses import RELATIVE_TOLERANCE
from foreproof.comparison.row_join import RowJoin
from foreproof.comparison.runs import WORKSPACE_NAME, ComparedRun, reproduce_revision
from foreproof.config.params_file import read_params
from foreproof.core.columns import convert_to_floats, convert_to_integers
from foreproof.core.dotted_keys import get_value
from foreproof.core.errors import InputError
from foreproof.core.import_path import extend_import_path
from foreproof.project.locate import find_nearest_run
from foreproof.report.formatting import format_count
from foreproof.storage.parquet import read_batches
from foreproof.storage.workspace import STAGES, Workspace
from foreproof.storage.yaml_files import write_yaml


@contextmanager
def align_data(
    base: ComparedRun, other: ComparedRun, always_rerun: bool = False
) -> Iterator[tuple[ComparedRun, ComparedRun]]:
    """Yield the two runs, with the older one rerun on the newer data if a past value was restated.

    With `always_rerun`, any change to a data file that both read causes the rerun, such as appended rows.
    """
    if not (base.workspace.series.exists() and other.workspace.series.exists()):
        yield base, other
        return
    last_times = [_read_last_time(run.workspace) for run in (base, other)]
    is_base_newer = (
        last_times[0] > last_times[1] if len(set(last_times)) > 1 else _is_later_version(base, other)
    )
    older_run, newer_run = (other, base) if is_base_newer else (base, other)
    restated_count = _count_restated_values(base.workspace, other.workspace)
    is_same_path = _read_ingest_settings(older_run)["path"] == _read_ingest_settings(newer_run)["path"]
    note = f"The data of {newer_run.name} end later, and each ran on its own data." * (
        len(set(last_times)) > 1
    )
    with ExitStack() as stack:
        try:
            should_rerun = restated_count or (always_rerun and is_same_path)
            if should_rerun and (rerun_result := _rerun_on_newer_data(older_run, newer_run, stack)):
                restatement_clause = f", which restates {format_count(restated_count, 'past value')}"
                note = f"Both configurations were run on the newer data, from {newer_run.name}"
                older_run, note = rerun_result, f"{note}{restatement_clause if restated_count else ''}."
        except InputError as error:
            if restated_count:
                raise InputError(
                    f"{older_run.name} cannot run on the data of {newer_run.name}. {error}"
                ) from None
            note = (
                f"{older_run.name} cannot run on the data of {newer_run.name}, so each ran on its own data."
            )
        older_run = replace(older_run, notes=(note, *older_run.notes)) if note else older_run
        yield (newer_run, older_run) if is_base_newer else (older_run, newer_run)


def _count_restated_values(base: Workspace, other: Workspace) -> int:
    """Count the series and times at which both runs have an observation, and the two differ."""
    restated_count = 0
    for base_rows, other_rows in RowJoin((base.series, other.series), ["time"], ["y"]):
        restated_count += int(
            (np.abs(base_rows["y"] - other_rows["y"]) > RELATIVE_TOLERANCE * np.abs(other_rows["y"])).sum()
        )
    return restated_count


def _is_later_version(base: ComparedRun, other: ComparedRun) -> bool:
    """Return whether `base` is the workspace, or is a commit that descends from `other`."""
    if base.commit and other.commit:
        return is_ancestor(base.workspace.root, other.commit, base.commit)
    return base.name == WORKSPACE_NAME


def _read_last_time(workspace: Workspace) -> int:
    last_time = np.iinfo(np.int64).min
    for table in read_batches(workspace.series, ["time", "y"]):
        last_time = int(
            convert_to_integers(table["time"])[~np.isnan(convert_to_floats(table["y"]))].max(
                initial=last_time
            )
        )
    return last_time


def _read_ingest_settings(run: ComparedRun) -> dict[str, object]:
    """Return the settings that the ingest stage reads."""
    params = read_params(run.workspace)
    return {"path": None, "levels": get_value(params, "hierarchy.levels") or []} | params.get("dataset", {})


def _rerun_on_newer_data(
    older_run: ComparedRun, newer_run: ComparedRun, stack: ExitStack
) -> ComparedRun | None:
    """Return None if only the ingest settings differ, or no rerun is possible. `stack` owns the files."""
    older_dataset, newer_dataset = _find_project_dataset(older_run), _find_project_dataset(newer_run)
    if older_dataset and newer_dataset and _compute_digest(older_dataset) == _compute_digest(newer_dataset):
        return None
    older_settings, newer_settings = _read_ingest_settings(older_run), _read_ingest_settings(newer_run)
    common_keys = (older_settings.keys() & newer_settings.keys()) - {"path"}
    can_reproduce = older_run.commit and newer_dataset
    if not can_reproduce and any(older_settings[key] != newer_settings[key] for key in common_keys):
        return None
    print(f"Running {older_run.name} on the data of {newer_run.name}.", file=sys.stderr)
    if older_run.commit and newer_dataset:
        project_directory = find_nearest_run()
        worktree = stack.enter_context(create_worktree(project_directory, older_run.commit))
        return reproduce_revision(
            project_directory, worktree, older_run.name, older_run.commit, newer_dataset
        )
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="foreproof-")))
    _run_from_series_table(older_run.workspace, newer_run.workspace, Workspace(directory))
    return ComparedRun(older_run.name, Workspace(directory))


def _find_project_dataset(run: ComparedRun) -> Path | None:
    """Return a project's data file. A run directory has none, and its source may have changed since."""
    path = run.workspace.root / str(_read_ingest_settings(run)["path"])
    return path if (run.workspace.root / "dvc.yaml").exists() and path.exists() else None


def _compute_digest(path: Path) -> str:
    """Return the hash of a file, or of a directory's files."""
    digest = hashlib.sha256()
    for file_path in sorted(filter(Path.is_file, (path, *path.rglob("*")))):
        with file_path.open("rb") as file:
            digest.update(bytes(file_path.relative_to(path)) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _run_from_series_table(settings_source: Workspace, data_source: Workspace, output: Workspace) -> None:
    """Run the stages after ingest in this process, with one run's settings and another run's series."""
    from foreproof.config.schema import validate_settings
    from foreproof.pipeline.runner import run_stage

    ingest_directory = data_source.get_interim_path("ingest", "notices").parent
    output.series.parent.mkdir(parents=True)
    data_source.series.copy(output.series)
    ingest_directory.copy_into(output.series.parent)
    params = read_params(settings_source)
    write_yaml(output.params, params)
    with extend_import_path(settings_source.root):  # for the user's own models
        config = validate_settings(params | {"engine": "local"})
        for stage_name in STAGES[1 : STAGES.index("forecast") + 1]:
            run_stage(stage_name, config, output)
