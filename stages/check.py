"""Validate the settings, and fingerprint the code. See foreproof.project.checks."""

from launch import launch

launch("check")
