croston:
  _target_: foreproof.models.intermittent.Croston
  transform: {scale: none, trend: none, context: auto}
  alpha: null
