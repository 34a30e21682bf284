"""The plain data that crosses from the world to a mind."""
