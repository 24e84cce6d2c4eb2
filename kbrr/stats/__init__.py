"""Intervals and tests. This layer knows nothing of text."""
