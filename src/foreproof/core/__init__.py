"""Errors, array types, the calendar, series types, notices and the base class of settings."""
