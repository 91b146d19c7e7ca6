"""Convert a source to one long table on a regular calendar. `panel.ingest_source` is the entry point."""
