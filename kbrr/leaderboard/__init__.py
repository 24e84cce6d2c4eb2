"""Boards that hold outputs, so that anyone can recompute their scores."""
