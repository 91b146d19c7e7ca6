"""Split a comparison's losses by the level of a hierarchy."""

from collections.abc import Sequence

import numpy as np

from foreproof.core.hierarchy_levels import LEVEL_COLUMN, list_level_names
from foreproof.scoring.paired_losses import PairedLossAccumulator, WindowLosses
from foreproof.scoring.significance import LossDifference, estimate_loss_difference
from foreproof.storage.series_table import read_panel_metadata, read_series_keys
from foreproof.storage.workspace import Workspace


class LevelLossAccumulator:
    """The levels are those of the first of `workspaces` that has a hierarchy. With none, it is a no-op."""

    def __init__(self, workspaces: Sequence[Workspace]) -> None:
        self._level_by_id: dict[str, str] = {}
        self._accumulators: dict[str, PairedLossAccumulator] = {}
        for workspace in workspaces:
            if workspace.get_interim_path("ingest", "keys").exists() and (
                levels := read_panel_metadata(workspace.series).hierarchy_levels
            ):
                keys = read_series_keys(workspace)
                self._level_by_id = dict(
                    zip(keys["id"].to_pylist(), keys[LEVEL_COLUMN].to_pylist(), strict=True)
                )
                self._accumulators = {name: PairedLossAccumulator(2) for name in list_level_names(levels)}
                break

    def add_windows(self, losses: WindowLosses, series_ids: Sequence[str]) -> None:
        for name, accumulator in self._accumulators.items():
            level_mask = np.array(
                [self._level_by_id[series_ids[index]] == name for index in losses.series_index]
            )
            accumulator.add_windows(
                WindowLosses(*(values[..., level_mask] for values in vars(losses).values()))
            )

    def estimate_differences(self) -> dict[str, LossDifference]:
        """Return the difference at each level that both runs have."""
        losses_by_level = {
            name: accumulator.get_paired_losses(0, 1) for name, accumulator in self._accumulators.items()
        }
        return {name: estimate_loss_difference(losses) for name, losses in losses_by_level.items() if losses}
