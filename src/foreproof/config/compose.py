"""Compose conf/ and overrides into settings, as `dvc exp run -S` does."""

import copy
import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import yaml

from foreproof.core.dotted_keys import Params, iter_keys, set_value
from foreproof.core.errors import InputError
from foreproof.core.package_paths import TEMPLATE_ROOT


def compose_settings(conf_directory: Path, overrides: Sequence[str] = ()) -> Params:
    """Return the composed settings. `conf_digest` is None: only a project's params.yaml requires it."""
    # hydra.compose needs the global Hydra instance, which the caller's application may be using.
    from hydra._internal.config_loader_impl import ConfigLoaderImpl
    from hydra._internal.utils import create_config_search_path
    from hydra.errors import HydraException
    from hydra.types import RunMode
    from omegaconf import OmegaConf, open_dict
    from omegaconf.errors import OmegaConfBaseException

    loader = ConfigLoaderImpl(create_config_search_path(str(conf_directory.absolute())))
    try:
        composed_config = loader.load_configuration("config", list(overrides), RunMode.RUN, from_shell=False)
        with open_dict(composed_config):
            del composed_config["hydra"]
            composed_config.conf_digest = None
        return cast(Params, OmegaConf.to_container(composed_config, resolve=True, throw_on_missing=True))
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise InputError(f"Invalid settings: {_format_hydra_error(error, conf_directory)}") from None


def compose_packaged_settings(overrides: Sequence[str], values: Mapping[str, Any]) -> Params:
    """Compose the packaged conf/ with `overrides`, then set `values` by dotted key, without parsing them."""
    if any("${" in override for override in overrides):  # an interpolation may read the environment
        params = compose_settings(TEMPLATE_ROOT / "conf", overrides)
    else:
        params = copy.deepcopy(_compose_cached_settings(tuple(overrides)))
    for key, value in values.items():
        set_value(params, key, value)
    return params


@lru_cache(maxsize=32)
def _compose_cached_settings(overrides: tuple[str, ...]) -> Params:
    return compose_settings(TEMPLATE_ROOT / "conf", overrides)


def convert_flags_to_settings(
    time: Any = None, target: Any = None, id: Any = None, horizon: Any = None, regressors: Any = None
) -> Params:
    """Return the values, by dotted key, of the command's flags or the arguments of `foreproof.run`."""
    column_settings = {
        "dataset.time": time,
        "dataset.target": target,
        "dataset.id": id,
        "dataset.regressors": regressors,
    }
    values: Params = {
        key: [str(name) for name in names]
        if isinstance(names, Iterable) and not isinstance(names, str)
        else str(names)
        for key, names in column_settings.items()
        if names is not None
    }
    return values if horizon is None else values | {"forecast.horizon": horizon}


def _format_hydra_error(error: Exception, conf_directory: Path) -> str:
    """Return one line that names the override and its correction. Hydra's messages describe its internals."""
    message = str(error) or str(error.__cause__)
    ambiguous_match = re.match(r"Ambiguous value for argument '(.*)'", message)
    if override := getattr(error, "override", None) or (ambiguous_match and ambiguous_match[1]):
        key, _, value = override.partition("=")
        return (
            f"cannot parse the override {override}. Write KEY=VALUE or KEY=[A,B], and quote a value "
            f"""that has commas, brackets, accents or symbols: "{key}='{value or "VALUE"}'"."""
        )
    if match := re.search(r"Could not override '([^']+)'", message):
        key, valid_keys = match[1], list(iter_keys(compose_settings(conf_directory)))
        similar_keys = difflib.get_close_matches(key, valid_keys, 1, 0.9)
        similar_keys += sorted(
            (valid_key for valid_key in valid_keys if valid_key.endswith(f".{key}")), key=len
        )
        suggestion = f" Did you mean {similar_keys[0]}?" if similar_keys else ""
        is_addable = key.startswith(("models.", "backtest.schemes.", "forecast.aggregations."))
        return f"{key} is not in conf/.{suggestion}" + (
            f" To add it, write +{key}=VALUE." if is_addable else ""
        )
    if match := re.search(r"Could not (?:find|load) '(\w+)/([^']*)'", message):
        options = ", ".join(sorted(path.stem for path in (conf_directory / match[1]).glob("*.yaml")))
        return f"{match[1]} has no option {match[2]}. Choose from {options}."
    cause = " ".join(re.split(r"\n\s*(?:full_key|Config search path)", message)[0].split())
    return f"{key}: {cause}" if (key := getattr(error, "full_key", "")) else cause
