"""The root directory of the kernel cache and the window cache."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    return Path(os.environ.get("FOREPROOF_CACHE") or user_cache_path("foreproof", appauthor=False)).absolute()
