"""Loops compiled with numba: likelihoods, recursions and the optimiser. They take and return arrays."""
