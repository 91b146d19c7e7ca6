"""The HTML report, its figures, and the leaderboard as text."""
