"""Read and write YAML files that hold one mapping."""

from pathlib import Path
from typing import Any

import yaml

from foreproof.core.errors import InputError
from foreproof.storage.atomic import write_text


def read_mapping(path: Path, recovery_hint: str) -> dict[str, Any]:
    """Raise InputError, ending in `recovery_hint`, if `path` is missing or is not a YAML mapping."""
    try:
        content = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except FileNotFoundError:
        raise InputError(f"{path} is missing. {recovery_hint}") from None
    except yaml.YAMLError:
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a valid YAML mapping. {recovery_hint}")
    return content


def write_yaml(path: Path, content: dict[str, Any]) -> None:
    write_text(path, yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
