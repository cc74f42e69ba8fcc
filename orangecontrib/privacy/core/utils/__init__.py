"""Errors, progress callbacks, array utilities and name matching."""
