"""The inputs of a DVC stage that dvc.yaml cannot list: its code, libraries, checkpoints and key order."""

import pkgutil
from collections.abc import Iterator
from pathlib import Path

from foreproof.core.dotted_keys import Params, get_value
from foreproof.core.import_path import extend_import_path
from foreproof.fingerprinting.code_digest import compute_files_digest, find_package_files
from foreproof.fingerprinting.imports import ModuleLocations, find_transitive_imports
from foreproof.fingerprinting.libraries import list_library_versions

# The schema imports the settings of every stage, and the executor affects no result.
_LEAF_MODULES = ("foreproof", "foreproof.config.schema", "foreproof.execution.executor")
_STAGES_WITHOUT_MODELS = ("ingest", "impute", "transform")
# Named here, since importing the packaged models would slow each `dvc repro`.
_PACKAGED_PANEL_CLASSES = ("GradientBoosting",)
_STAGES_WITH_CHECKPOINTS = ("backtest", "forecast", "table")
_MODEL_SPECS_MODULE = "foreproof.config.model_specs"  # the schema builds each ForecastSpec with it
_BASELINE_MODULE = "foreproof.models.naive"  # runs even when `models` does not list it
_CHECKPOINT_MODULE = "foreproof.models.checkpoint"


def compute_stage_fingerprint(stage: str, params: Params, locations: ModuleLocations | None = None) -> str:
    """Return the fingerprint as text. The working directory is the project.

    Importing the models is slow, so they are imported only if one may have a checkpoint.
    """
    models = get_value(params, "models") or {}
    module_names = [f"foreproof.pipeline.{stage}"]
    if stage != "ingest":
        module_names.append(_MODEL_SPECS_MODULE)
    if stage not in _STAGES_WITHOUT_MODELS:
        targets = (str(get_value(fields, "_target_")).replace(":", ".") for fields in models.values())
        module_names += [_BASELINE_MODULE, *targets]
    with extend_import_path(Path.cwd()):
        imports = find_transitive_imports(module_names, _LEAF_MODULES, locations)
    files = [*imports.files.values(), *find_package_files(["report"] if stage == "report" else [])]
    lines = [
        f"code {compute_files_digest(files)}",
        *list_library_versions(imports.libraries, include_requirements=True),
    ]
    has_checkpoint_setting = any(get_value(fields, "checkpoint") for fields in models.values())
    if stage in _STAGES_WITH_CHECKPOINTS and (has_checkpoint_setting or _CHECKPOINT_MODULE in imports.files):
        with extend_import_path(Path.cwd()):
            lines += _iter_checkpoint_lines(models)
    # DVC ignores the order of a mapping's keys, which breaks ties and selects the first scheme.
    if stage not in ("ingest", "impute"):
        lines.append(f"models {list(models)}")
    # Only a panel model's fit depends on the horizon, so dvc.yaml does not list it for that stage.
    if stage == "fit" and any(
        _is_panel_model(str(get_value(fields, "_target_"))) for fields in models.values()
    ):
        lines.append(f"horizon {get_value(params, 'forecast.horizon')}")
    if stage == "backtest":
        lines.append(f"schemes {list(get_value(params, 'backtest.schemes') or {})}")
    return "\n".join(lines) + "\n"


def _is_panel_model(target: str) -> bool:
    if target.startswith("foreproof.models."):
        return target.replace(":", ".").rpartition(".")[2] in _PACKAGED_PANEL_CLASSES
    try:
        with extend_import_path(Path.cwd()):
            return getattr(pkgutil.resolve_name(target), "dependency_scope", None) == "panel"
    except Exception:  # a user's module can raise any exception, which the stage then reports
        return True


def _iter_checkpoint_lines(models: Params) -> Iterator[str]:
    for name, fields in models.items():
        model_class = pkgutil.resolve_name(fields["_target_"])
        if getattr(model_class, "is_pretrained", False):
            settings = {key: value for key, value in fields.items() if key in model_class.model_fields}
            yield f"checkpoint {name} {model_class(**settings).compute_checkpoint_digest()}"
