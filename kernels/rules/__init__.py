"""Fitting the rules."""
