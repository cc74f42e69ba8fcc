"""The navigator, graph and matrix views of Rule Map."""
