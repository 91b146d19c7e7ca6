empirical:
  _target_: foreproof.models.empirical.Empirical
