"""The views and the report of Evaluate Hiding."""
