"""Joint forecasts: sample paths, aggregations over time, and hierarchies that add up."""
