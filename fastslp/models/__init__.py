"""Fitted models and their file. Private; import from `fastslp`."""
