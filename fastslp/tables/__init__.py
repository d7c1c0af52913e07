"""From a file to a data set, with the notes on what was assumed. Private; import from `fastslp`."""
