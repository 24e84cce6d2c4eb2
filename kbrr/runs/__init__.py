"""A run: its folder, and generating and scoring into it."""
