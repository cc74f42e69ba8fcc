"""Filtering of rules, and the navigator, graph and matrix summaries that Rule Map draws."""
