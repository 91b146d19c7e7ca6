"""Steps that are fitted at each cutoff on earlier errors: ensemble, calibration, bounds and selection."""
