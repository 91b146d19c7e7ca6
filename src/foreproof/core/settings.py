"""The base class of all settings."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]  # of a model or a scheme


class Settings(BaseModel):
    """Frozen, and rejects unknown keys, so that a mistyped setting is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)
