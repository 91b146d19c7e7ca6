theta:
  _target_: foreproof.models.theta.Theta
  transform: {context: auto}
  theta: 2
