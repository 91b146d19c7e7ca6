"""Compare two runs, revisions or experiments, locally or in CI."""
