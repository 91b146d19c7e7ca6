"""Postprocess and write the forecast. See foreproof.pipeline.forecast."""

from launch import launch

launch("forecast")
