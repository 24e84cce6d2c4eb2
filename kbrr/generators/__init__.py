"""The systems that write responses."""
