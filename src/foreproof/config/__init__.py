"""The schema of the settings, and their composition with Hydra."""
