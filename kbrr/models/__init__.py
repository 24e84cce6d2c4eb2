"""Finding, identifying and loading neural models."""
