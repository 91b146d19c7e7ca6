"""The exception types for invalid input and failed fits."""

NO_OBSERVATION_CAUSE = "there is no observed value to train on"
NOT_FINITE_CAUSE = "the forecast is not finite"


class InputError(ValueError):
    """Invalid input or settings. The message names the cause and the fix; the command exits with status 2."""


class FitError(ValueError):
    """One series cannot be transformed or fitted. It becomes a notice, and the run continues."""
