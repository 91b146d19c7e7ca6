"""Three-way merges of a template file. As in git, `ours` is the user's version and `theirs` the new one."""

import io
import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.representer import RoundTripRepresenter

from foreproof.core.errors import InputError

_ABSENT: Any = object()


def merge_lines(base: str, ours: str, theirs: str, *git_options: str) -> str | None:
    """Return the result of `git merge-file`, or None if lines conflict."""
    with tempfile.TemporaryDirectory(prefix="foreproof-") as directory:
        versions = {"ours": ours, "base": base, "theirs": theirs}
        for name, text in versions.items():
            Path(directory, name).write_bytes(text.encode(errors="surrogateescape"))
        command = ["git", "merge-file", "--stdout", *git_options, *versions]
        try:
            process = subprocess.run(command, cwd=directory, capture_output=True)
        except FileNotFoundError:
            raise InputError("`foreproof upgrade` requires git. Install it.") from None
    return None if process.returncode else process.stdout.decode(errors="surrogateescape")


def merge_yaml(
    base: str, ours: str, theirs: str, merge_all_lists: bool = False
) -> tuple[str | None, list[str]]:
    """Merge by key, and return the text and a description of each conflict, in which `ours` is kept.

    Hydra's `defaults` list is merged item by item. Other lists are single values, unless `merge_all_lists`.
    The text is None if `ours` is not valid YAML.
    """
    yaml, merger = _create_round_trip_yaml(), _YamlMerger(merge_all_lists)
    if (our_document := _parse_yaml(ours)) is _ABSENT:
        return None, []
    merged_document = merger.merge_values(yaml.load(base), our_document, yaml.load(theirs), ())
    # A line merge keeps the comments and layout of both sides, but can duplicate or misplace a key.
    text = merge_lines(base, ours, theirs, "--ours")
    if text is None or _parse_yaml(text) != merged_document:
        yaml.dump(merged_document, stream := io.StringIO())
        text = stream.getvalue()
    return text, merger.conflicts


@dataclass
class _YamlMerger:
    merge_all_lists: bool
    conflicts: list[str] = field(default_factory=list)

    def merge_values(self, base: Any, ours: Any, theirs: Any, path: tuple[str, ...]) -> Any:
        """Return the merged value, or _ABSENT. Containers in `ours` are modified, so they keep comments."""
        if theirs in (base, ours):
            return ours
        if all(isinstance(value, dict) for value in (base, ours, theirs)):
            for index, (key, value) in enumerate(self._merge_items(base, ours, theirs, path)):
                if key not in ours:
                    ours.insert(index, key, value)
                elif value is not ours[key]:
                    ours[key] = value
            for key in [key for key, value in ours.items() if value is _ABSENT]:
                del ours[key]
            return ours
        if ours == base:
            return theirs
        is_keyed = self.merge_all_lists or path == ("defaults",)
        if is_keyed and all(isinstance(value, list) for value in (base, ours, theirs)):
            base_items, our_items, their_items = map(_index_list_items, (base, ours, theirs))
            if len(our_items) == len(ours):
                items = self._merge_items(base_items, our_items, their_items, path)
                ours[:] = [value for _, value in items if value is not _ABSENT]
                return ours
        self.conflicts.append(
            f"{'.'.join(path)}: kept your value ({_format_value(ours)}), although the template's changed "
            f"from {_format_value(base)} to {_format_value(theirs)}."
        )
        return ours

    def _merge_items(
        self, base: dict[Any, Any], ours: dict[Any, Any], theirs: dict[Any, Any], path: tuple[str, ...]
    ) -> list[tuple[Any, Any]]:
        """Return the merged items in the order of `ours`, with each new key after its predecessor."""
        keys, insertion_index = list(ours), 0
        for key in theirs:
            if key not in keys:
                keys.insert(insertion_index, key)
            insertion_index = keys.index(key) + 1
        merged_items = []
        for key in keys:
            base_value, our_value, their_value = (side.get(key, _ABSENT) for side in (base, ours, theirs))
            merged_items.append(
                (key, self.merge_values(base_value, our_value, their_value, (*path, str(key))))
            )
        return merged_items


def _index_list_items(items: list[Any]) -> dict[str, Any]:
    """Key each item by its text, or by its first key, as `models` identifies `models: [default]`."""
    return {str(next(iter(item), "") if isinstance(item, dict) else item): item for item in items}


def _format_value(value: Any) -> str:
    return "absent" if value is _ABSENT else json.dumps(value, default=str, ensure_ascii=False)


def _parse_yaml(text: str) -> Any:
    try:
        return _create_round_trip_yaml().load(text)
    except YAMLError:
        return _ABSENT


class _ExplicitNullRepresenter(RoundTripRepresenter):
    def represent_none(self, data: None) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:null", "null")


_ExplicitNullRepresenter.add_representer(type(None), _ExplicitNullRepresenter.represent_none)


def _create_round_trip_yaml() -> YAML:
    yaml = YAML()
    yaml.Representer, yaml.preserve_quotes, yaml.width = _ExplicitNullRepresenter, True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml
