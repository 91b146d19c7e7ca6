"""params.yaml: the composed settings of a project or a run directory."""

from foreproof.core.dotted_keys import Params
from foreproof.storage.workspace import Workspace
from foreproof.storage.yaml_files import read_mapping

# These keys affect no result.
EXECUTION_KEYS = ("workers", "engine", "scheduler", "reuse", "conf_digest")


def read_params(workspace: Workspace) -> Params:
    return read_mapping(workspace.params, "Run `foreproof sync` in a project, or `foreproof run` again.")


def select_result_settings(params: Params) -> Params:
    return {key: value for key, value in params.items() if key not in EXECUTION_KEYS}
