"""The parts of `gradient_boosting`."""
