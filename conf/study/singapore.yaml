# @package _global_
defaults:
  - override /dataset: singapore
  - override /models: [singapore]
  - override /backtest: singapore

impute: {repairs: []}
transform: {scale: log1p}
evidence: {decomposition: multiplicative, period: 7}
forecast: {horizon: 12}
report: {detail: full, unit: cases}
