"""Parsing of cell values: numbers, dates, durations and categories."""
