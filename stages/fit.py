"""Estimate each model's parameters. See foreproof.pipeline.fit."""

from launch import launch

launch("fit")
