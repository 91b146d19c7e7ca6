naive:
  _target_: foreproof.models.naive.Naive
  transform: {trend: none, context: auto}
