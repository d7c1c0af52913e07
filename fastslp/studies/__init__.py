"""The runner, and a file per kind of study. Private; import from `fastslp`."""
