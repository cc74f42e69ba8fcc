"""Views of K-Anonymity."""
