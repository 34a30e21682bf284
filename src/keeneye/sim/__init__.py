"""Scene files and the built-in levels."""
