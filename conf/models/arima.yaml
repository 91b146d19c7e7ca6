arima:
  _target_: foreproof.models.arima.Arima
  transform: {context: auto}
  p: null
  d: null
  q: null
  P: null
  D: null
  Q: null
  period: null
  constant: null
  max_p: 5
  max_q: 5
  max_P: 2
  max_Q: 2
  max_d: 1  # a second difference extrapolates the latest slope without limit
  search: stepwise
  search_d: false
  criterion: aicc
