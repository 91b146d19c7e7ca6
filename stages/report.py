"""Render the figures and the HTML report. See foreproof.pipeline.report."""

from launch import launch

launch("report")
