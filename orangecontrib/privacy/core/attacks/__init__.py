"""Analyses that a recipient can run on a release. Used by hiding and by evaluation."""
