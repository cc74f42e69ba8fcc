"""Views of Randomize Items."""
