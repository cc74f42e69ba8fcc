"""The base widget, controls, colors, table models and report helpers."""
