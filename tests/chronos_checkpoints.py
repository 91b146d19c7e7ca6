"""Small Chronos checkpoints with random weights."""

from importlib.util import find_spec

import pytest

requires_chronos = pytest.mark.skipif(not find_spec("chronos"), reason="needs the chronos extra")
NETWORK_LEVELS = [0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99]


def write_random_checkpoint(directory, generation, seed=0):
    """Write a one-layer network of Chronos-2 or Chronos-3 to `directory`, and return it as a string."""
    import torch
    from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model
    from chronos.chronos3 import Chronos3Config, Chronos3Model

    config_class, model_class = {2: (Chronos2CoreConfig, Chronos2Model), 3: (Chronos3Config, Chronos3Model)}[
        generation
    ]
    patch_sizes = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 8)
    forecasting_config = {"context_length": 256, "max_output_patches": 4, "quantiles": NETWORK_LEVELS}
    config = config_class(
        d_model=16,
        d_kv=8,
        d_ff=32,
        num_layers=1,
        num_heads=2,
        initializer_factor=1.0,
        chronos_config=forecasting_config | patch_sizes | {"use_reg_token": True, "use_arcsinh": True},
        chronos_pipeline_class=f"Chronos{generation}Pipeline",
    )
    torch.manual_seed(seed)
    model = model_class(config)
    for parameter in model.parameters():  # some layers are zero-initialised, and would ignore their inputs
        torch.nn.init.normal_(parameter, std=0.3)
    model.save_pretrained(directory)
    return str(directory)
