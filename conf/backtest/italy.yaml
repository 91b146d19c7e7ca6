schemes:
  # The study scores the second year's one missing day against its linear interpolation.
  holdout: {kind: holdout, train: 365, score_gaps: true}
metrics: [ssr, mse, rmse, mae, mape, mase, coverage]
