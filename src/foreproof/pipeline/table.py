"""Write the additional tables that `forecast.tables` names."""

from foreproof.config.schema import Config
from foreproof.prediction.profile import iter_profiles
from foreproof.storage.csv import open_csv_writer
from foreproof.storage.workspace import Workspace


def run(config: Config, workspace: Workspace) -> None:
    with open_csv_writer(workspace.get_output_path("profile.csv")) as write_csv:
        for profile in iter_profiles(config, workspace):
            write_csv(profile)
