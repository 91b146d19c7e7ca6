"""Local and Dask executors."""
