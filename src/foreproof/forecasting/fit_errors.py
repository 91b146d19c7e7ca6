"""Distinguish a failed fit, which is a result with a cause, from a system error, which is an exception."""

import pickle
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foreproof.core.errors import FitError, InputError

_DETERMINISTIC_ERRORS = (FitError, ArithmeticError, np.linalg.LinAlgError)


class FitFailure(NamedTuple):
    cause: str
    is_deterministic: bool = True  # the same rows would fail again, so the failure may be cached


def classify_fit_error(error: Exception) -> FitFailure:
    """Convert `error` to a FitFailure. Raise it if it is invalid input or a system error."""
    if isinstance(error, InputError | MemoryError | OSError):
        raise error
    if isinstance(error, ImportError | EOFError | pickle.UnpicklingError):
        raise InputError(f"A model's code cannot be loaded: {type(error).__name__}: {error}") from error
    cause = str(error) if isinstance(error, FitError) else f"{type(error).__name__}: {error}"
    return FitFailure(cause or type(error).__name__, isinstance(error, _DETERMINISTIC_ERRORS))


def call_capturing_cause[*Arguments](
    function: Callable[[*Arguments], object], *arguments: *Arguments
) -> str | None:
    """Return the cause if the call is a failed fit. The caller sets `np.errstate`, once for its loop."""
    try:
        function(*arguments)
    except Exception as error:
        return classify_fit_error(error).cause
    return None
