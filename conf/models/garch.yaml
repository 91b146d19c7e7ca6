garch:
  _target_: foreproof.models.garch.Garch
  p: null
  d: null
  q: null
  period: null
  constant: null
  max_p: 2
  max_q: 2
