"""Read the dataset into the series table. See foreproof.pipeline.ingest."""

from launch import launch

launch("ingest")
