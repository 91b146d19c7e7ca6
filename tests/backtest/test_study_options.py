import numpy as np
import pandas as pd
from synthetic_data import generate_vintages, run_pipeline


def test_a_revision_after_the_cutoff_does_not_change_the_best_window():
    frame = generate_vintages(ids="a")
    revised_frame = frame.copy()
    is_latest = frame["as_of"] == frame["as_of"].max()
    revised_frame.loc[is_latest, "y"] += np.random.default_rng(1).normal(0, 20, is_latest.sum())
    overrides = (
        "models=[drift]",
        "dataset.as_of=as_of",
        "+backtest.schemes.other={kind:sliding,train:10,step:3,horizon:3,best:mae}",
    )
    points, revised_points = (
        run_pipeline(input_frame, *overrides).backtest.query("scheme == 'other' and model == 'drift'")[
            "point"
        ]
        for input_frame in (frame, revised_frame)
    )
    assert len(points)
    pd.testing.assert_series_equal(points, revised_points)
