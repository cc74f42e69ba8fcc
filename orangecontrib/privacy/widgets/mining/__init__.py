"""The background task and the controls of Mine Rules."""
