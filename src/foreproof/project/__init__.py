"""The lifecycle of a DVC project: creating, locating, checking and upgrading it."""
