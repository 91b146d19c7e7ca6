"""Set-up, output and error handling for a command-line process."""

import atexit
import errno
import gc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn, TextIO

from foreproof.core.errors import InputError
from foreproof.core.memory_limit import is_near_memory_limit


def escape_control_characters(text: str) -> str:
    """Replace control characters, which a terminal would interpret, with their escape sequences."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def print_escaped(text: str, file: TextIO | None = None) -> None:
    print(escape_control_characters(text), file=file)


def check_output_format(as_markdown: bool, as_json: bool) -> None:
    if as_markdown and as_json:
        raise InputError("Pass only one of --md and --json.")


def configure_garbage_collector() -> None:
    """Raise the collection threshold, since collections dominate a short run. The API must not call this."""
    gc.set_threshold(100_000)
    atexit.register(_skip_final_collection)


def _skip_final_collection() -> None:
    # Triton, which PyTorch imports, prints a leak warning for each of its types that is not collected.
    if "triton" not in sys.modules:
        gc.freeze()


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Exit with a message and no traceback on invalid input, an exhausted resource or an interrupt."""
    try:
        yield
    except InputError as error:
        _exit_with_message(str(error))
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        _exit_with_message("Interrupted. Run it again to resume.", 130)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            _exit_with_message(
                "The disk is full, or a file has reached its size limit. Free disk space and run again."
            )
        if isinstance(error, OSError) and error.filename and error.errno != errno.ENOMEM:
            _exit_with_message(f"{error.filename}: {error.strerror}.")
        if isinstance(error, MemoryError) or is_near_memory_limit():
            _exit_with_message(
                "Out of memory. Increase the memory limit, or use fewer series, a shorter horizon or "
                "workers=1."
            )
        if isinstance(error, OSError):
            _exit_with_message(str(error))
        raise


def _exit_with_message(message: str, exit_status: int = 2) -> NoReturn:
    print_escaped(f"foreproof: {message}", sys.stderr)
    raise SystemExit(exit_status)
