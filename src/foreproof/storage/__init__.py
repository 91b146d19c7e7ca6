"""The schema of each stored table, the Parquet reader and writer, migrations and the output directory."""
