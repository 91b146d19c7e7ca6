# Settings are in conf/. Each stage lists only the settings and tables that it reads, and the
# fingerprint of its code that `check` writes.
stages:
  check:
    desc: Reject stale or invalid settings, and fingerprint each stage's code.
    cmd: python stages/check.py
    always_changed: true
    outs:
      - data/interim/check: {persist: true}

  ingest:
    desc: Parse the dataset, and align each series to a regular calendar.
    cmd: python stages/ingest.py
    deps:
      - stages/ingest.py
      - data/interim/check/ingest.txt
      - ${dataset.path}
    params: [dataset, hierarchy.levels]
    outs:
      - data/interim/series.parquet
      - data/interim/ingest

  impute:
    desc: Impute missing values, and flag the imputed rows.
    cmd: python stages/impute.py
    deps:
      - stages/impute.py
      - data/interim/check/impute.txt
      - data/interim/series.parquet
      - data/interim/ingest/keys.parquet
      - data/interim/ingest/vintages.parquet
    params: [impute, effects.known]
    outs:
      - data/interim/impute

  transform:
    desc: Fit the scale, trend, seasons and effects, and store their parameters.
    cmd: python stages/transform.py
    deps:
      - stages/transform.py
      - data/interim/check/transform.txt
      - data/interim/series.parquet
      - data/interim/impute/filled.parquet
    params: [dataset.country, impute, effects, transform, models]
    outs:
      - data/interim/transform

  identify:
    desc: Select each model's structure, with tests and correlograms.
    cmd: python stages/identify.py
    deps:
      - stages/identify.py
      - data/interim/check/identify.txt
      - data/interim/series.parquet
      - data/interim/impute/filled.parquet
      - data/interim/transform/transforms.parquet
    params: [dataset.country, impute, effects, transform, models, evidence, forecast.model]
    outs:
      - data/interim/identify

  fit:
    desc: Estimate the parameters, and compute residual diagnostics.
    cmd: python stages/fit.py
    deps:
      - stages/fit.py
      - data/interim/check/fit.txt
      - data/interim/series.parquet
      - data/interim/ingest/keys.parquet
      - data/interim/ingest/vintages.parquet
      - data/interim/impute/filled.parquet
      - data/interim/transform/transforms.parquet
      - data/interim/identify/structures.parquet
    params: [dataset.country, impute, effects, transform, models, evidence.series, evidence.limit]
    outs:
      - data/interim/fit

  backtest:
    desc: Forecast every earlier window from its own training rows, and score it.
    cmd: python stages/backtest.py
    deps:
      - stages/backtest.py
      - data/interim/check/backtest.txt
      - data/interim/series.parquet
      - data/interim/ingest/keys.parquet
      - data/interim/ingest/vintages.parquet
    params: [dataset.country, impute, effects, transform, models, backtest,
             forecast.horizon, forecast.levels, forecast.model, forecast.metric, forecast.calibrate,
             forecast.nonnegative, forecast.bounds, forecast.aggregations, hierarchy.method]
    outs:
      - data/interim/backtest.parquet
      - data/interim/backtest
    metrics:
      - metrics/scores.json: {cache: false}

  forecast:
    desc: Forecast the last window, then combine, calibrate and select.
    cmd: python stages/forecast.py
    deps:
      - stages/forecast.py
      - data/interim/check/forecast.txt
      - data/interim/series.parquet
      - data/interim/ingest
      - data/interim/impute
      - data/interim/transform
      - data/interim/identify
      - data/interim/fit
      - data/interim/backtest
    params: [dataset.country, impute, effects, transform, models,
             forecast.horizon, forecast.levels, forecast.quantiles, forecast.model, forecast.nonnegative,
             forecast.bounds, forecast.aggregations, hierarchy.method]
    outs:
      - data/interim/forecast
      - data/output/forecast.parquet
      - data/output/forecast.csv
      - data/output/aggregations.parquet
      - data/output/aggregations.csv
      - data/output/components.parquet
      - data/output/notices.csv
    metrics:
      - metrics/summary.json: {cache: false}

  table:
    foreach: ${forecast.tables}
    do:
      desc: Write an additional table from the stored parameters.
      cmd: python stages/table.py
      deps:
        - stages/table.py
        - data/interim/check/table.txt
        - data/interim/series.parquet
        - data/interim/ingest/keys.parquet
        - data/interim/ingest/vintages.parquet
        - data/interim/impute/filled.parquet
        - data/interim/transform/transforms.parquet
        - data/interim/identify/structures.parquet
        - data/interim/fit/parameters.parquet
        - data/interim/fit/artifacts.parquet
        - data/interim/backtest
      params: [dataset.country, impute, effects, transform, models, forecast.levels, forecast.model,
               forecast.nonnegative, forecast.bounds, forecast.horizon, hierarchy.method]
      outs:
        - data/output/${item}.csv

  report:
    desc: Render the figures and the HTML report.
    cmd: python stages/report.py
    deps:
      - stages/report.py
      - data/interim/check/report.txt
      - data/interim/series.parquet
      - data/interim/backtest.parquet
      - data/interim/ingest
      - data/interim/impute
      - data/interim/transform
      - data/interim/identify
      - data/interim/fit
      - data/interim/backtest
      - data/interim/forecast
      - data/output/forecast.parquet
      - data/output/components.parquet
      - metrics/scores.json
      - metrics/summary.json
    params: [dataset, impute, effects, transform, models, evidence, backtest, forecast, hierarchy, report]
    outs:
      - data/output/report.html
      - plots/figures
      - plots/forecast.csv
      - plots/error_by_step.csv
      - plots/error_by_window.csv

plots:
  - plots/forecast.csv:
      title: Forecast
      template: conf/report/over_time.json
      x: time
      y: [actual, forecast]
  - plots/error_by_step.csv:
      title: Backtest error by step ahead
      x: step
      y: mae
  - plots/error_by_window.csv:
      title: Backtest error by window
      template: conf/report/over_time.json
      x: cutoff
      y: mae
  - plots/figures
