# Edit settings here only. After an edit, `foreproof sync` writes params.yaml for `dvc repro`.
# docs/settings.md explains each key. null selects a value automatically.
defaults:
  - _self_
  - dataset: default
  - models: [default]
  - backtest: default
  - report: default
  - study: null

dataset:
  path: null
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
  repairs: [launch, discontinuation, shock, level_shift]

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
  levels: [80, 95]
  quantiles: []
  aggregations: {}
  model: auto
  metric: mase
  calibrate: true
  nonnegative: null
  bounds: [null, null]
  tables: []

hierarchy:
  levels: []
  method: auto

# Execution settings: they affect no result, so they invalidate no stage.
workers: null
engine: local
scheduler: null
reuse:
  enabled: true
  path: null
  size_mb: 2048

# Lets `dvc repro` reject a params.yaml that is older than this directory.
conf_digest: ${conf_digest:}
