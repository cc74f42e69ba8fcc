"""Hiding methods, their registry, and the optimizer that two of them share."""
