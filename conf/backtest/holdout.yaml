defaults: [none, _self_]

schemes:
  holdout:
    kind: holdout
    train: 0.8
    horizon: null
    gap: 0
