"""One window: from training rows to each model's base forecast."""
