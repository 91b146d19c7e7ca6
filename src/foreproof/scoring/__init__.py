"""Metrics, significance tests and the leaderboard."""
