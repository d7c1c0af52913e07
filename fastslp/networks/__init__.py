"""Networks with one hidden layer: their options, training and cross-validation. Private; import from `fastslp`."""
