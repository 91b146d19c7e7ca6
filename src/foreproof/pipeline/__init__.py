"""A module for each stage, whose `run` function reads a workspace and writes to it."""
