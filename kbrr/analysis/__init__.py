"""Turns per-response statistics into findings."""
