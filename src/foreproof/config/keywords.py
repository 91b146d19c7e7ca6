"""Compose the settings from Python values: the `models` and `settings` arguments of `foreproof.run`."""

import pkgutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter
from pydantic.alias_generators import to_snake

from foreproof.config.compose import compose_packaged_settings
from foreproof.core.dotted_keys import Params
from foreproof.core.errors import InputError
from foreproof.core.package_paths import TEMPLATE_ROOT
from foreproof.models.base import Model
from foreproof.models.forecaster import Forecaster


def compose_keyword_settings(
    overrides: Sequence[str], models: Any, settings: Mapping[str, Any], values: Params
) -> Params:
    """Apply `overrides`, `models`, `settings` and `values`, in that order. Only `overrides` are parsed."""
    if not isinstance(settings, Mapping):
        raise InputError('settings must be a dictionary, such as {"forecast.horizon": 6}.')
    settings = dict(settings)
    if models is None and not isinstance(settings.get("models", {}), Mapping):
        models = settings.pop("models")
    option_names, model_entries = _split_models(models)
    # A string or a list for a Hydra group, as in {"backtest": "none"}, selects its options.
    selections = {
        group: settings.pop(group)
        for group in (path.name for path in (TEMPLATE_ROOT / "conf").iterdir() if path.is_dir())
        if isinstance(settings.get(group), str | list | tuple)
    } | ({"models": option_names} if option_names else {})
    params = compose_packaged_settings([*overrides, *map(_format_selection, selections.items())], {})
    if models is not None:
        params["models"] = (params["models"] if option_names else {}) | model_entries
    for key, value in (*settings.items(), *values.items()):
        value = _convert_to_yaml_value(key, value)
        for key_part in reversed(str(key).split(".")):
            value = {key_part: value}
        _merge_mapping(params, value)
    return params


def _split_models(models: Any) -> tuple[list[str], Params]:
    """Return the names of options in conf/models/, and an entry of `models` for each other model."""
    if models is None:
        return [], {}
    if isinstance(models, Mapping):
        return [], {name: _build_model_entry(model) for name, model in models.items()}
    model_items = list(models) if isinstance(models, list | tuple) else [models]
    model_entries = {}
    for model in (item for item in model_items if not isinstance(item, str)):
        name = to_snake((model if isinstance(model, type) else type(model)).__name__)
        if name in model_entries:
            raise InputError(
                f"models has two entries named {name}. Name them in a dictionary: "
                f"models={{'a': ..., 'b': ...}}."
            )
        model_entries[name] = _build_model_entry(model)
    return [item for item in model_items if isinstance(item, str)], model_entries


def _build_model_entry(model: Any) -> Params:
    if isinstance(model, Mapping):
        return _convert_to_yaml_value("models", model)
    model_class = model if isinstance(model, type) else type(model)
    if not issubclass(model_class, Model | Forecaster):
        raise InputError(
            f"models: {model!r} is not a Model or a Forecaster, or a name in a list such as ['ets']."
        )
    import_path = f"{model_class.__module__}.{model_class.__qualname__}"
    with suppress(ValueError, ImportError, AttributeError):
        if pkgutil.resolve_name(import_path) is model_class:
            fields = {} if model is model_class else model.model_dump(exclude_unset=True)
            return {"_target_": import_path, **_convert_to_yaml_value("models", fields)}
    raise InputError(
        f"models: {import_path} does not resolve to this class. Define it at the top level of a module or "
        "notebook, "
        "and instantiate it again after each redefinition."
    )


def _format_selection(selection: tuple[str, Any]) -> str:
    group, options = selection
    return f"{group}={options}" if isinstance(options, str) else f"{group}=[{','.join(map(str, options))}]"


def _convert_to_yaml_value(key: str, value: Any) -> Any:
    """Convert tuples, dates, paths, and numpy and pandas values to the built-in types that YAML supports."""
    try:
        return TypeAdapter(Any).dump_python(value, mode="json", fallback=lambda array: array.tolist())
    except RuntimeError, ValueError, AttributeError:
        raise InputError(
            f"{key}: cannot store {value!r}. Use numbers, strings, lists and dictionaries."
        ) from None


def _merge_mapping(target: Params, updates: Params) -> None:
    for key, value in updates.items():
        if value and isinstance(value, dict) and isinstance(target.get(key), dict):
            _merge_mapping(target[key], value)
        else:
            target[key] = value
