"""Meshes, poses, materials, the vector type, the spatial index and ray queries."""
