"""The built-in checkers, and finding a checker by name."""
