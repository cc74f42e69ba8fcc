"""Components of Score Rules."""
