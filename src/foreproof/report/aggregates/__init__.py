"""Sums over all series, accumulated one batch at a time."""
