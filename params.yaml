dataset:
  path: data/raw/co2.csv
  sheet: null
  time: null
  target: null
  id: null
  regressors: []
  attributes: []
  available: null
  as_of: null
  correct_revisions: true
  parts: null
  missing: []
  keep_codes: false
  decimal: null
  encoding: null
  freq: null
  start: null
  end: null
  timezone: null
  dayfirst: null
  aggregate: null
  keep_partial: false
  keep_totals: false
  absent: null
  seasons: null
  country: null
  max_rows: 200000000
  max_absent: null
impute:
  method: seasonal
  ignore: []
  outliers: false
  repairs:
  - launch
  - discontinuation
  - shock
  - level_shift
transform:
  scale: auto
  power: null
  trend: none
  future: extend
  mean_reversion: true
  context: null
effects:
  known: null
  periods: {}
  day_of_month: true
  derived_terms: true
  omit_unknown: true
  unit_root: true
  event_noise: true
evidence:
  series: []
  limit: 3
  lags: 40
  decomposition: additive
  period: null
forecast:
  horizon: null
  levels:
  - 80
  - 95
  quantiles: []
  aggregations: {}
  model: auto
  metric: mase
  calibrate: true
  nonnegative: null
  bounds:
  - null
  - null
  tables: []
hierarchy:
  levels: []
  method: auto
workers: null
engine: local
scheduler: null
reuse:
  enabled: true
  path: null
  size_mb: 2048
conf_digest: sha256-53cdef09111d7710
models:
  naive:
    _target_: foreproof.models.naive.Naive
    transform:
      trend: none
      context: auto
  seasonal_naive:
    _target_: foreproof.models.naive.SeasonalNaive
    transform:
      trend: none
      context: auto
    period: null
  ets:
    _target_: foreproof.models.ets.Ets
    transform:
      scale: null
      context: auto
    auto_scale: effects
    error: null
    trend: null
    damped: null
    season: null
    period: null
    average: 3
  arima:
    _target_: foreproof.models.arima.Arima
    transform:
      context: auto
    p: null
    d: null
    q: null
    P: null
    D: null
    Q: null
    period: null
    constant: null
    max_p: 5
    max_q: 5
    max_P: 2
    max_Q: 2
    max_d: 1
    search: stepwise
    search_d: false
    criterion: aicc
  theta:
    _target_: foreproof.models.theta.Theta
    transform:
      context: auto
    theta: 2
  bayes:
    _target_: foreproof.models.bayes.Bayes
    transform:
      context: auto
  bayes_linear:
    _target_: foreproof.models.bayes.Bayes
    transform:
      scale: null
      context: auto
    auto_scale: effects
  harmonic_arma:
    _target_: foreproof.models.harmonic_arma.HarmonicArma
    transform:
      context: auto
    periods: null
    max_harmonics: 12
    optional: true
  croston:
    _target_: foreproof.models.intermittent.Croston
    transform:
      scale: none
      trend: none
      context: auto
    alpha: null
    optional: true
  tsb:
    _target_: foreproof.models.intermittent.Tsb
    transform:
      scale: none
      trend: none
      context: auto
    alpha: null
    optional: true
  autoregression:
    _target_: foreproof.models.autoregression.Autoregression
    max_origins: 900
    optional: true
  gradient_boosting:
    _target_: foreproof.models.gradient_boosting.GradientBoosting
    rows: 16000
    trees: 80
    optional: true
  empirical:
    _target_: foreproof.models.empirical.Empirical
    optional: true
backtest:
  schemes:
    expanding:
      kind: expanding
      train: null
      horizon: null
      step: null
      gap: 0
      count: null
      anchor: calendar
  metrics:
  - mae
  - rmse
  - mape
  - smape
  - mase
  - wape
  - bias
  - pinball
  - coverage
  - interval_score
report:
  enabled: true
  detail: standard
  headline: null
  worst: 3
  unit: null
  marks: {}
