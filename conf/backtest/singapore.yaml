schemes:
  holdout: {kind: holdout, train: 0.9}
metrics:
  [mape_transformed, mae_transformed, rmse_transformed, corr_transformed, acf1_transformed,
   mape, mae, rmse, mase, coverage]
