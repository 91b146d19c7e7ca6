"""Select each model's structure. See foreproof.pipeline.identify."""

from launch import launch

launch("identify")
