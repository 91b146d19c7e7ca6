"""Score issued forecasts against later observations, and test their errors for drift."""
