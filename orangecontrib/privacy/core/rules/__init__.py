"""Rule arrays, thresholds, parsing and significance tests."""
