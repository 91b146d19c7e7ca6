bayes_linear:  # a trend that is linear in the data's units
  _target_: foreproof.models.bayes.Bayes
  transform: {scale: null, context: auto}
  auto_scale: effects
