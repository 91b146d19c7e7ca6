# @package _global_
defaults:
  - override /dataset: gold
  - override /models: [gold]
  - override /backtest: gold

impute: {repairs: []}
transform: {scale: log}
evidence: {period: 252}  # trading days in a year
forecast: {horizon: 100}
report: {detail: full}
