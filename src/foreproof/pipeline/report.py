"""Draw the figures and write the HTML page."""

from pathlib import Path

from foreproof.config.params_file import select_result_settings
from foreproof.config.schema import Config
from foreproof.report.files import write_report
from foreproof.storage.workspace import Workspace


def run(config: Config, workspace: Workspace) -> None:
    params = select_result_settings(config.model_dump(mode="json"))
    if config.dataset.path:
        # The report is shared with others, so it omits the dataset's directory.
        params["dataset"]["path"] = Path(config.dataset.path).name
    write_report(workspace, config.report, params)
