defaults: [none, _self_]

schemes:
  sliding:
    kind: sliding
    train: null
    horizon: null
    step: null
    gap: 0
    count: null
    anchor: calendar
