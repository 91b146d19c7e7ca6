"""Forecasts from the stored state of the last window, with no refit."""
