"""Task and system specs, and the registry that finds them and their code."""
