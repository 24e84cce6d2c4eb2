"""Bias, share, contrast and selection. Nothing here knows an architecture."""
