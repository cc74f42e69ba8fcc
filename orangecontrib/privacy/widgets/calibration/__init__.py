"""Components of Calibrate Scoring."""
