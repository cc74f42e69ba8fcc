"""The optimizer that selects edits by the number of lost and ghost rules."""
