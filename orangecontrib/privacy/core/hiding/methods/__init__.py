"""One module for each hiding method."""
