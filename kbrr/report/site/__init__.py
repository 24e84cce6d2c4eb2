"""A static site that opens from disk and needs no network."""
