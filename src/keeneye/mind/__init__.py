"""What a character makes of his percepts. Nothing here can reach the world."""
