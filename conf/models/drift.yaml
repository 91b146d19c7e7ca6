drift:
  _target_: foreproof.models.naive.Drift
  transform: {trend: none}
