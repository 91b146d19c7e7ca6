"""Selection of the reader for a source. Readers are imported lazily, since their libraries load slowly."""

import csv
import errno
import lzma
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa

from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.raw_table import RawTable
from foreproof.ingest.settings import DatasetSettings
from foreproof.ingest.streaming.spilled_table import SpilledTable

_READ_ERRORS = (
    OSError,
    EOFError,
    csv.Error,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    pa.ArrowException,
)


def read_source(source: Any, settings: DatasetSettings, notices: list[Notice]) -> RawTable | SpilledTable:
    """Read a path, a pandas object, or a table that exports the Arrow C stream interface."""
    if not isinstance(source, str | os.PathLike):
        from foreproof.ingest.readers.typed_tables import read_in_memory_table

        return read_in_memory_table(source, settings)
    path = Path(source)
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{path} is {'not a file' if path.exists() else 'missing'}. Check dataset.path.")
    try:
        return _read_path(path, settings, notices)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except MemoryError:
        raise InputError(f"{path.name} does not fit in memory. Split it, or save it as Parquet.") from None
    except (UnicodeError, *_READ_ERRORS) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:  # the spill file's disk is full
            raise
        is_decoding_error = isinstance(error, UnicodeError) or "UTF8" in str(error)
        hint = (
            "Save it as UTF-8, or set dataset.encoding"
            if is_decoding_error
            else "Check that it is a complete table"
        )
        raise InputError(f"{path.name} cannot be read: {str(error)[:200]}. {hint}.") from None


def _read_path(path: Path, settings: DatasetSettings, notices: list[Notice]) -> RawTable | SpilledTable:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in (".parquet", ".pq"):
        from foreproof.ingest.readers.parquet import read_parquet

        return read_parquet(path, settings)
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        from foreproof.ingest.readers.workbook import read_workbook

        return read_workbook(path, settings, notices)
    from foreproof.ingest.readers.delimited_text import read_delimited_text

    return read_delimited_text(path, settings, notices)
