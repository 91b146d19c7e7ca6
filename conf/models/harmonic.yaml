harmonic:
  _target_: foreproof.models.harmonic.Harmonic
  periods: null
  harmonics: null
  max_harmonics: 12
  criterion: aic
  validation: 0.25
  intercept: true
  trend: null
  holidays: {}
  correction: residual
