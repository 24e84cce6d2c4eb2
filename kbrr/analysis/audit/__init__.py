"""Sets metrics against human ratings."""
