"""Registers ${conf_digest:}, so that `check` can detect a params.yaml that is older than conf/."""

from pathlib import Path

from omegaconf import OmegaConf

from foreproof.project.params import conf_digest

PROJECT_ROOT = Path(__file__).resolve().parents[1]


def resolve_conf_digest() -> str:
    # From a subdirectory DVC would write params.yaml there, ignore -S, and report success.
    if not Path.cwd().samefile(PROJECT_ROOT):
        raise SystemExit(f"foreproof: Run `dvc exp run` from the project's root, {PROJECT_ROOT}.")
    return conf_digest(PROJECT_ROOT / "conf")


OmegaConf.register_new_resolver("conf_digest", resolve_conf_digest, replace=True)
