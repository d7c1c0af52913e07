"""What every other package builds on. Private; import from `fastslp`."""
