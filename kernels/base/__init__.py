"""Compiling, the layout of arrays, vectors and random numbers."""
