"""Where learning sets come from: Gaussian models and data sets. Private; import from `fastslp`."""
