"""Readers that turn files into worlds and models."""
