"""The second back end: compute shaders that trace rays through the CPU's own hierarchies."""
