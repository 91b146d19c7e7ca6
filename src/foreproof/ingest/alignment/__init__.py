"""Calendar alignment: frequency, duplicates, aggregation, gaps and vintages."""
