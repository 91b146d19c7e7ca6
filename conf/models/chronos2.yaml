# Requires the chronos extra. See docs/pretrained.md.
chronos2:
  _target_: foreproof.models.chronos.Chronos2
  checkpoint: amazon/chronos-2  # a name on the Hugging Face Hub, or a directory
  context_length: 1344  # the maximum number of input rows per series
