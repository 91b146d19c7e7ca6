"""Time-series cross-validation: the windows, the runner, the window cache and the score tables."""
