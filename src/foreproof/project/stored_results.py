"""Check that a project's stored tables exist and belong to its current data."""

from pathlib import Path

from foreproof.config.stage_settings import FORECAST_STAGES
from foreproof.core.errors import InputError
from foreproof.storage.workspace import Workspace


def require_results(workspace: Workspace) -> None:
    """Raise InputError, naming the command that restores it, if the forecast table is missing."""
    if not workspace.forecast.exists():
        raise InputError(f"{workspace.forecast} is missing. {get_recovery_hint(workspace)}")


def get_recovery_hint(workspace: Workspace) -> str:
    if not (workspace.root / "dvc.yaml").exists():
        return "Run `foreproof run` again."
    if can_pull_results(workspace):
        return "Run `dvc pull` to download the results from the DVC remote, or `dvc repro` to compute them."
    return "Run `dvc repro`."


def can_pull_results(workspace: Workspace) -> bool:
    """Return whether dvc.lock records a run and DVC has a default remote. The remote is not contacted."""
    if not (workspace.root / "dvc.lock").exists():
        return False
    from dvc.config import Config
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        return "remote" in Config(Repo.find_dvc_dir(str(workspace.root))).get("core", {})
    except DvcException:
        return False


def require_current_data(workspace: Workspace) -> None:
    """Raise InputError if the dataset or a table differs from the version that dvc.lock records.

    A run directory is a snapshot with no link to its input, so it is not checked. Nor is a missing dataset.
    """
    if not (workspace.root / "dvc.lock").exists():
        return
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    root = workspace.root.resolve()
    # Code and settings are not compared: stored parameters stay valid for the settings that they record.
    ignored_paths = root / "params.yaml", root / "stages", root / "data" / "interim" / "check"
    try:
        with Repo(str(root)) as repository:
            stages = repository.stage.load_all(str(root / "dvc.yaml"))
            for stage in (stage for stage in stages if stage.name in FORECAST_STAGES):
                for dependency in stage.deps:
                    path = Path(dependency.fs_path)
                    is_data = path.suffix != ".py" and not any(map(path.is_relative_to, ignored_paths))
                    # An upgrade may add dependencies. For ingest, a new one is a new dataset.path.
                    is_comparable = is_data and (dependency.hash_info or stage.name == "ingest")
                    if is_comparable and dependency.exists and dependency.changed_checksum():
                        raise InputError(
                            f"{dependency.def_path} has changed since the stage {stage.name} ran, "
                            "so the stored forecast is stale. Run `dvc repro`."
                        )
    except DvcException as error:
        raise InputError(f"DVC cannot read the project in {workspace.root}: {error}") from None
