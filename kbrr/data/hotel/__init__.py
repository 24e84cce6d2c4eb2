"""Hotel reviews and replies that a user brings."""
