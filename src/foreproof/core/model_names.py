"""Model names that have a fixed meaning in settings and stored tables."""

NAIVE = "naive"  # the baseline, which every backtest scores
SEASONAL_NAIVE = "seasonal_naive"
ENSEMBLE = "ensemble"
BEST = "best"  # for each series, the model with the lowest past loss
CHOSEN = "chosen"  # the forecast that `forecast.model` selects
RECONCILED = "reconciled"  # in a hierarchy, the coherent forecast
UNRECONCILED = "unreconciled"  # in a hierarchy, the base forecast before reconciliation
