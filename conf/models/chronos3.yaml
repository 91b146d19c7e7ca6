# Requires the chronos extra. See docs/pretrained.md.
chronos3:
  _target_: foreproof.models.chronos.Chronos3
  checkpoint: amazon/chronos-3-mini  # a name on the Hugging Face Hub, or a directory
  context_length: 2048  # the maximum number of input rows per series
