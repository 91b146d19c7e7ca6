defaults: [naive, arima, _self_]

arima: {d: 1, constant: true, period: 1, search: grid, max_p: 3, max_q: 3, criterion: aic}
holt_winters:
  _target_: foreproof.models.ets.Ets
  error: additive
  trend: additive
  damped: false
  season: none
