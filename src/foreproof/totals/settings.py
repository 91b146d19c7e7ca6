"""The `hierarchy` settings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from foreproof.core.settings import Settings

ReconciliationMethod = Literal["auto", "bottom_up", "ols", "wls", "mint"]


def _check_is_list(level: Any) -> Any:
    if not isinstance(level, list | tuple):
        raise ValueError("each level is a list of columns, as in [[],[store],[store,category]]")
    return level


class HierarchySettings(Settings):
    levels: tuple[Annotated[tuple[str, ...], BeforeValidator(_check_is_list)], ...] = ()  # () is the total
    method: ReconciliationMethod = "auto"
