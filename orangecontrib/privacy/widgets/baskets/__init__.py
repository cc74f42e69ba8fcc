"""Views of Baskets and Save Release."""
