"""Reads responses that were made elsewhere, and joins them to their examples."""
