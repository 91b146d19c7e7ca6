"""Impute missing values. See foreproof.pipeline.impute."""

from launch import launch

launch("impute")
