"""A frame and eyes in, buffers out."""
