"""Basket file formats. `registry` selects the reader or writer for a path."""
