harmonic_arma:
  _target_: foreproof.models.harmonic_arma.HarmonicArma
  transform: {context: auto}
  periods: null
  max_harmonics: 12
