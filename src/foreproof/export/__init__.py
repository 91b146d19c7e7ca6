"""A run's results in other formats: an Excel workbook, and the hubverse format of forecast hubs."""
