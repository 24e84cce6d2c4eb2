"""Studies in which people rate replies: making one, its pages and sheet, and reading its results."""
