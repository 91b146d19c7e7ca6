schemes:
  holdout: {kind: holdout, train: 0.8}
  sliding: {kind: sliding, anchor: start, train: 500, horizon: 100, step: 600}
  expanding: {kind: expanding, anchor: start, train: 421, horizon: 418, step: 418}
  sliding_best: {kind: sliding, anchor: start, train: 500, horizon: 100, step: 600, best: rmse_transformed}
  expanding_best: {kind: expanding, anchor: start, train: 421, horizon: 418, step: 418, best: rmse_transformed}
  # Not in the study, whose schemes have too few windows for a significant model comparison.
  rolling: {kind: expanding, horizon: 100, step: 100}
metrics: [mse_transformed, rmse_transformed, mae_transformed, mse, rmse, mae, mape, mase, coverage]
