"""Size limits on the input, checked before the memory is allocated."""

from foreproof.core.errors import InputError
from foreproof.ingest.settings import DatasetSettings

_MAX_TEXT_BYTES = 16 << 30
_MAX_WORKBOOK_BYTES = 4 << 30  # uncompressed; a workbook is always read into memory
_MAX_ABSENT_ROWS = 50_000_000
_MIN_ABSENT_ROW_LIMIT = 10_000
# A table in memory uses about 100 bytes for each row, or four times its text.
MAX_IN_MEMORY_ROWS = 10_000_000
_MAX_IN_MEMORY_BYTES = 400 << 20
PARTITION_ROWS = 1_000_000
_PARTITION_BYTES = 64 << 20


def check_row_count(row_count: int, settings: DatasetSettings) -> None:
    if row_count > settings.max_rows:
        raise InputError(
            f"The table has more than {settings.max_rows:,} rows. Split it, or increase dataset.max_rows."
        )


def check_text_size(byte_count: int) -> None:
    if byte_count > _MAX_TEXT_BYTES:
        raise InputError(f"The uncompressed size is more than {_MAX_TEXT_BYTES >> 30} GB. Split the file.")


def check_workbook_size(byte_count: int) -> None:
    if byte_count > _MAX_WORKBOOK_BYTES:
        raise InputError(
            f"The workbook's uncompressed size is more than {_MAX_WORKBOOK_BYTES >> 30} GB. Save the table "
            "as CSV."
        )


def exceeds_memory_limit(row_count: int, byte_count: int) -> bool:
    """Return whether a table of this size is processed out of core."""
    return row_count > MAX_IN_MEMORY_ROWS or byte_count > _MAX_IN_MEMORY_BYTES


def get_partition_row_count(row_count: int, byte_count: int) -> int:
    """Return the row count of each block or partition of a table of this size."""
    return max(min(PARTITION_ROWS, _PARTITION_BYTES * row_count // max(byte_count, 1)), 1)


def get_absent_row_limit(row_count: int, fills_zeros: bool, settings: DatasetSettings) -> int:
    """Return the maximum number of rows to add in gaps. It is higher if `fills_zeros`, for sparse sales."""
    if settings.max_absent is not None:
        return settings.max_absent
    return min(max(row_count * (1000 if fills_zeros else 20), _MIN_ABSENT_ROW_LIMIT), _MAX_ABSENT_ROWS)
