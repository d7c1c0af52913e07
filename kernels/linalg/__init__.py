"""Products and factorisations of small padded matrices."""
