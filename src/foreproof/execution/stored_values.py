"""Values passed between tasks on the local engine, each stored in a file."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foreproof.core.tasks import StoredValue
from foreproof.storage.packed_values import SpilledValue


@dataclass(frozen=True)
class FileValue(StoredValue):
    path: Path
    spilled_value: SpilledValue

    @classmethod
    def write_value(cls, directory: Path, value: Any) -> FileValue:
        with tempfile.NamedTemporaryFile(dir=directory, delete=False) as file:
            return cls(Path(file.name), SpilledValue.append_to(file, value))

    def pop_value(self) -> Any:
        """Read the value, and delete the file."""
        with self.path.open("rb") as file:
            value = self.spilled_value.read_from(file)
        self.path.unlink()
        return value


def call_with_files(function: Callable[..., Any], spill_directory: Path | None, *arguments: Any) -> Any:
    """Resolve a stored first argument. With `spill_directory`, store the result's second item there."""
    if arguments and isinstance(arguments[0], FileValue):
        arguments = arguments[0].pop_value(), *arguments[1:]
    if spill_directory is None:
        return function(*arguments)
    result, value = function(*arguments)
    return result, FileValue.write_value(spill_directory, value)
