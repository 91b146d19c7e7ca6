bayes:
  _target_: foreproof.models.bayes.Bayes
  transform: {context: auto}
