"""Out-of-core ingest: a large table is spilled to disk, and processed in partitions of whole series."""
