"""Reasoning on any graph. Knows nothing of pixels or English."""
