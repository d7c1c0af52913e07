"""Results, their archives, summaries and plots. Private; import from `fastslp`."""
