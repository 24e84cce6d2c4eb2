"""Finds what a response claims, the evidence for it, and whether the knowledge supports it."""
