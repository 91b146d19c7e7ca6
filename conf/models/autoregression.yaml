autoregression:
  _target_: foreproof.models.autoregression.Autoregression
  max_origins: 900
