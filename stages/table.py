"""Write a table that `forecast.tables` lists. See foreproof.pipeline.predict."""

from launch import launch

launch("table")
