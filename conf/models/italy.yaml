# @package _global_
models:
  harmonic:
    _target_: foreproof.models.harmonic.Harmonic
    periods: [7, 365]
    harmonics: [3, 10]
    criterion: aic
    intercept: false
    trend: false
  harmonic_holidays:
    _target_: foreproof.models.harmonic.Harmonic
    periods: [7, 365]
    harmonics: [3, 10]
    criterion: aic
    intercept: false
    trend: false
    holidays:
      christmas: [12-23/01-06]  # days 357 to 6
      august: [08-02/08-13]  # days 214 to 225
    correction: level
  harmonic_search:  # for the study's figure of AIC and validation error against the harmonics
    _target_: foreproof.models.harmonic.Harmonic
    periods: [7, 365]
    harmonics: [3, null]
    validation: 0.5
    intercept: false
    trend: false
forecast:
  model: harmonic_holidays
