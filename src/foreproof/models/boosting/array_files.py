"""Arrays as the files of a model artifact."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np


def encode_arrays(prefix: str, arrays: Mapping[str, Any]) -> dict[str, bytes]:
    """Return a NumPy file `PREFIX_NAME.npy` for each array."""
    files = {}
    for name, array in arrays.items():
        np.save(buffer := BytesIO(), array, allow_pickle=False)
        files[f"{prefix}_{name}.npy"] = buffer.getvalue()
    return files


def decode_arrays(prefix: str, files: Mapping[str, bytes]) -> dict[str, Any]:
    return {
        name.removeprefix(f"{prefix}_").removesuffix(".npy"): np.load(BytesIO(content))[()]
        for name, content in files.items()
        if name.startswith(f"{prefix}_") and name.endswith(".npy")
    }
