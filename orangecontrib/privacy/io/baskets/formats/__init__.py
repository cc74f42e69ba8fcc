"""Text formats with one basket on each line."""
