"""Access to nested mappings by dotted key, such as forecast.horizon."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

Params = dict[str, Any]


def get_value(params: Params, key: str) -> Any:
    """Return the value at `key`, or None if it is absent."""
    value: Any = params
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def set_value(params: Params, key: str, value: Any) -> None:
    *parent_keys, leaf_key = key.split(".")
    reduce(lambda mapping, part: mapping.setdefault(part, {}), parent_keys, params)[leaf_key] = value


def iter_keys(params: Params, prefix: str = "") -> Iterator[str]:
    """Yield the dotted key of every nested mapping and every leaf."""
    for key, value in params.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from iter_keys(value, f"{prefix}{key}.")


def iter_differences(
    first_params: Params, second_params: Params, prefix: str = ""
) -> Iterator[tuple[str, Any, Any]]:
    """Yield each dotted key whose values differ, with both values. An absent key equals None."""
    for key in first_params | second_params:
        first_value, second_value = first_params.get(key), second_params.get(key)
        if isinstance(first_value, dict) and isinstance(second_value, dict):
            yield from iter_differences(first_value, second_value, f"{prefix}{key}.")
        elif first_value != second_value:
            yield f"{prefix}{key}", first_value, second_value
