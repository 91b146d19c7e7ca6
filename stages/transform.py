"""Rescale and detrend each series. See foreproof.pipeline.transform."""

from launch import launch

launch("transform")
