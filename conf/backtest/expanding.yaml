defaults: [none, _self_]

schemes:
  expanding:
    kind: expanding
    train: null
    horizon: null
    step: null
    gap: 0
    count: null
    anchor: calendar
