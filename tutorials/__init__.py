"""The lessons under Help > Example Workflows, and their synthetic data."""
