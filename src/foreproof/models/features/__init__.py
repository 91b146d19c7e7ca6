"""The features that `autoregression` and `gradient_boosting` share."""
