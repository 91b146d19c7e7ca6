"""Forecast and score each evaluation window. See foreproof.pipeline.backtest."""

from launch import launch

launch("backtest")
