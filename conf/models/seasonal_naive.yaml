seasonal_naive:
  _target_: foreproof.models.naive.SeasonalNaive
  transform: {trend: none, context: auto}
  period: null
