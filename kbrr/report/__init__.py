"""Shows findings as tables, JSON and plots."""
