schemes: {}
metrics: [mae, rmse, mape, smape, mase, wape, bias, pinball, coverage, interval_score]
