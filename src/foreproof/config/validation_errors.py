"""Describe pydantic's validation errors in terms of the settings' dotted keys."""

import re

from pydantic import ValidationError

_UNION_BRANCH_PATTERN = re.compile(r"\[|^constrained-|^(str|int|float|bool)$")


def describe_validation_error(error: ValidationError, prefix: str = "") -> str:
    messages = {}
    for error_detail in error.errors():
        # `loc` also contains list indices, and pydantic's names for the branches of a union.
        key_parts = (
            part
            for part in error_detail["loc"]
            if isinstance(part, str) and not _UNION_BRANCH_PATTERN.search(part)
        )
        key = (prefix + ".".join(key_parts)).rstrip(".")
        if error_detail["type"] == "extra_forbidden":
            messages[key] = f"{key} is not a setting"
        elif error_detail["type"] == "missing":
            messages[key] = f"{key} is required"
        elif error_detail["type"] == "value_error":
            messages[key] = f"{key}: {error_detail['ctx']['error']}".removeprefix(": ")
        elif error_detail["type"] in ("tuple_type", "list_type"):
            messages.setdefault(
                key, f"{key}={error_detail['input']}: expected a list, such as [{error_detail['input']}]"
            )
        elif error_detail["type"] in ("model_type", "dict_type"):
            messages.setdefault(
                key, f"{key}={error_detail['input']}: expected a mapping, so set its keys as {key}.KEY=VALUE"
            )
        elif error_detail["type"] == "too_short" and not error_detail["input"]:
            messages.setdefault(key, f"{key} cannot be empty")
        else:
            messages.setdefault(key, f"{key}={error_detail['input']}: {error_detail['msg']}")
    return "; ".join(messages.values())
