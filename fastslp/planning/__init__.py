"""How many rows a rule needs: for a Gaussian model, or as forecast from a pilot table."""
