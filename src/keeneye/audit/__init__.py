"""Exposure maps of levels: where a figure can stand, and how soon he is seen there."""
