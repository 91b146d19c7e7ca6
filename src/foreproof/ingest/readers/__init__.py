"""Readers that load each source format as a `RawTable`."""
