# The default ensemble. An optional model runs only on the series to which it is applicable.
defaults:
  - naive
  - seasonal_naive
  - ets
  - arima
  - theta
  - bayes
  - bayes_linear
  - harmonic_arma
  - croston
  - tsb
  - autoregression
  - gradient_boosting
  - empirical
  - _self_

harmonic_arma: {optional: true}
croston: {optional: true}
tsb: {optional: true}
autoregression: {optional: true}
gradient_boosting: {optional: true}
empirical: {optional: true}
