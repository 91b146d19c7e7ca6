"""The number of CPU threads for a pretrained network. The executor sets it, and the model reads it."""

from contextvars import ContextVar

# The default applies on a Dask cluster, which has one worker per core.
network_thread_count: ContextVar[int] = ContextVar("network_thread_count", default=1)
