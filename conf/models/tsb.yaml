tsb:
  _target_: foreproof.models.intermittent.Tsb
  transform: {scale: none, trend: none, context: auto}
  alpha: null
