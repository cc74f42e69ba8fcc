"""Combination functions, the sensitivity policy, triage and calibration."""
