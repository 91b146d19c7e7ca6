import pkgutil
import shutil
import sys
from importlib import import_module
from importlib.metadata import version

import pytest
from cli_helpers import run_process

from foreproof import Forecaster, models
from foreproof.config.compose import compose_packaged_settings
from foreproof.core.package_paths import PACKAGE_DIRECTORY
from foreproof.fingerprinting.stage_fingerprint import compute_stage_fingerprint
from foreproof.storage.workspace import STAGES

FINGERPRINT_SCRIPT = """
from foreproof.fingerprinting.stage_fingerprint import compute_stage_fingerprint
from foreproof.storage.workspace import STAGES
params = {"models": {"a": {"_target_": "foreproof.models.arima.Arima"}}}
for stage in STAGES:
    print(repr(compute_stage_fingerprint(stage, params)))
"""


@pytest.mark.parametrize(
    ("file", "first_stage", "last_stage"),
    [
        ("ingest/panel.py", "ingest", "ingest"),
        ("preprocessing/imputation.py", "impute", "report"),
        ("config/model_specs.py", "impute", "report"),  # resolves each model's transform
        ("models/arima_search.py", "identify", "report"),
        ("models/naive.py", "identify", "report"),  # the implicit baseline
        ("kernels/arma.py", "identify", "report"),
        ("report/page.py", "report", "report"),
    ],
)
def test_an_edit_changes_the_fingerprints_of_the_stages_that_use_the_file(
    tmp_path, file, first_stage, last_stage
):
    def compute_fingerprints():
        return run_process(tmp_path, sys.executable, "-c", FINGERPRINT_SCRIPT).stdout.splitlines()

    path = shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "foreproof") / file
    original_fingerprints = compute_fingerprints()
    path.write_text(path.read_text() + "# edited\n")
    changed_stages = [
        stage
        for stage, old_fingerprint, new_fingerprint in zip(
            STAGES, original_fingerprints, compute_fingerprints(), strict=True
        )
        if old_fingerprint != new_fingerprint
    ]
    assert changed_stages == list(STAGES[STAGES.index(first_stage) : STAGES.index(last_stage) + 1])


def test_a_library_whose_import_and_distribution_names_differ_is_listed_with_its_requirements(
    tmp_path, monkeypatch
):
    (tmp_path / "mine.py").write_text("import dateutil.parser\nimport git\n")
    monkeypatch.chdir(tmp_path)
    lines = compute_stage_fingerprint("fit", {"models": {"a": {"_target_": "mine.Flat"}}}).splitlines()
    assert {f"{name} {version(name)}" for name in ("python-dateutil", "GitPython", "gitdb")} <= set(lines)


def test_the_order_of_the_schemes_changes_the_fingerprint_although_dvc_ignores_it():
    first_params, second_params = (
        compose_packaged_settings([f"backtest=[{order}]"], {})
        for order in ("holdout,sliding", "sliding,holdout")
    )
    assert first_params == second_params
    assert compute_stage_fingerprint("backtest", first_params) != compute_stage_fingerprint(
        "backtest", second_params
    )


def has_horizon_in_fit_fingerprint(target):
    return "\nhorizon " in compute_stage_fingerprint("fit", {"models": {"a": {"_target_": target}}})


def test_the_fit_depends_on_the_horizon_for_exactly_the_packaged_panel_models():
    for module_info in pkgutil.walk_packages(models.__path__, "foreproof.models."):
        for name, value in vars(import_module(module_info.name)).items():
            if isinstance(value, type) and issubclass(value, Forecaster):
                is_panel_model = value.dependency_scope == "panel"
                assert has_horizon_in_fit_fingerprint(f"{module_info.name}.{name}") == is_panel_model


@pytest.mark.parametrize(
    ("body", "is_panel_model"),
    [
        ("dependency_scope = 'panel'; fit_panel = lambda self, batches: None", True),
        ("pass  # needs no def fit_panel(batches)", False),
    ],
)
def test_the_fit_of_a_users_model_depends_on_the_horizon_if_its_scope_is_the_panel(
    tmp_path, monkeypatch, body, is_panel_model
):
    module_name = f"scope_{is_panel_model}"
    source = f"from foreproof import Forecaster\nclass Custom(Forecaster):\n    {body}\n"
    (tmp_path / f"{module_name}.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    assert has_horizon_in_fit_fingerprint(f"{module_name}.Custom") == is_panel_model
