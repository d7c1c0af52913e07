"""The two papers' experiments and printed values. Private; run `fastslp reproduce`."""
