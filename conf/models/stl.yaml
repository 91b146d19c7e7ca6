stl:
  _target_: foreproof.models.stl.Stl
  model: ets
