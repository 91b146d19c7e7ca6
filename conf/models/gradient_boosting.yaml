gradient_boosting:
  _target_: foreproof.models.gradient_boosting.GradientBoosting
  rows: 16000
  trees: 80
