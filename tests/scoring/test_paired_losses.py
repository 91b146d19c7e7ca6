import numpy as np

from foreproof.scoring.paired_losses import PairedLossAccumulator, WindowLosses


def test_only_the_windows_that_both_forecasts_have_are_paired():
    accumulator = PairedLossAccumulator(2)
    accumulator.add_windows(WindowLosses(*map(np.array, ([0, 0], [5, 7], [7, 9], [[1, 2], [4, np.nan]]))))
    accumulator.add_windows(WindowLosses(*map(np.array, ([0, 1], [5, 5], [8, 6], [[8, np.nan], [16, 32]]))))
    paired_losses = accumulator.get_paired_losses(0, 1)
    assert {name: np.ravel(value).tolist() for name, value in vars(paired_losses).items()} == {
        "cutoff": [5],
        "end": [8],
        "window_counts": [2],
        "base": [9],
        "other": [20],
        "series_count": [2],
    }
