"""A module for each section of the page. Each yields the blocks of report/blocks.py."""
