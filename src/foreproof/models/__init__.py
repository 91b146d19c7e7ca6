"""The model families. Each implements `base.Model` or `forecaster.Forecaster`."""
