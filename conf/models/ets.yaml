ets:
  _target_: foreproof.models.ets.Ets
  transform: {scale: null, context: auto}
  auto_scale: effects  # ETS has its own multiplicative forms
  error: null
  trend: null
  damped: null
  season: null
  period: null
  average: 3
