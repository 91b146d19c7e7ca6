"""Digests of source code and library versions, for cache keys."""
