"""Inspection of a text file: its size, encoding and dialect."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
import clevercsv
import numpy as np
import pyarrow as pa

from foreproof.core.errors import InputError
from foreproof.core.notices import Notice
from foreproof.ingest.layout.table_detection import HEAD_ROW_COUNT
from foreproof.ingest.limits import check_row_count, check_text_size
from foreproof.ingest.settings import DatasetSettings

BLOCK_BYTES = 4 << 20  # also the maximum length of a line
_UNICODE_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be",
)  # fmt: skip
_WINDOWS_ENCODINGS = ("cp1252", "cp1251", "cp932", "gb18030", "cp949")


@dataclass(frozen=True)
class TextFormat:
    encoding: str
    dialect: dict[str, Any]  # the keyword arguments for `csv.reader`
    head_lines: list[str]
    width: int  # the most frequent field count
    line_count: int
    byte_count: int  # uncompressed

    @property
    def delimiter(self) -> str:
        return self.dialect["delimiter"]

    @property
    def is_space_aligned(self) -> bool:
        return self.delimiter == " " or any(f'{self.delimiter} "' in line for line in self.head_lines)


def inspect_text_file(path: Path, settings: DatasetSettings, notices: list[Notice]) -> TextFormat:
    with open_decompressed(path) as stream:
        first_block, encoding_sample, line_count, byte_count = _scan_stream(stream, settings)
        if isinstance(stream, zipfile.ZipExtFile):
            notices.append(Notice("archive", f"The archive's largest file, {stream.name!r}, is read."))
    candidate_encodings = _UNICODE_ENCODINGS + _WINDOWS_ENCODINGS
    encoding = (
        settings.encoding
        or chardet.detect(encoding_sample, include_encodings=candidate_encodings)["encoding"]
    )
    if encoding is None:
        raise InputError(
            "The file is not text. Pass a CSV, Excel or Parquet file, with the matching extension."
        )
    try:
        encoding = codecs.lookup(encoding).name
        head_stream = io.StringIO(first_block.decode(encoding, errors="replace"), newline=None)
    except LookupError:
        raise InputError(
            f"dataset.encoding: {encoding!r} is unknown. Use a codec name such as utf-8 or cp1252."
        ) from None
    if not settings.encoding and encoding not in _UNICODE_ENCODINGS:
        message = f"The text is read as {encoding}. To override that, set dataset.encoding."
        notices.append(Notice("encoding", message))
    lines = [line.replace("\0", "") for line in islice(head_stream, HEAD_ROW_COUNT)]
    dialect = _detect_dialect(lines)
    width_counts = Counter(len(row) for row in csv.reader(lines, **dialect) if row)
    if not width_counts:
        raise InputError("The file is empty.")
    modal_width = max(width_counts, key=lambda field_count: (width_counts[field_count], field_count))
    return TextFormat(encoding, dialect, lines, modal_width, line_count, byte_count)


def open_decompressed(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            if not archive.infolist():
                raise InputError("The archive is empty.")
            return archive.open(max(archive.infolist(), key=lambda member: member.file_size))
    if suffix == ".zst":
        return pa.input_stream(path, compression="zstd")
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    return openers.get(suffix, open)(path, "rb")


def _count_byte(block: bytes, byte: bytes) -> int:
    """Equivalent to `block.count(byte)`, which is not vectorised."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte)))


def _scan_stream(stream: IO[bytes], settings: DatasetSettings) -> tuple[bytes, bytes, int, int]:
    """Check the size limits. Return the first block, an encoding sample, and the line and byte counts."""
    byte_count = line_count = 0
    first_block = block = stream.read(BLOCK_BYTES)
    non_ascii_lines = b""
    while block:
        block_line_count = _count_byte(block, b"\n") or _count_byte(block, b"\r")
        if not block_line_count and len(block) == BLOCK_BYTES:
            raise InputError(
                f"Line {line_count + 1:,} is longer than {BLOCK_BYTES >> 20} MB. Check that it is a table."
            )
        byte_count, line_count = byte_count + len(block), line_count + block_line_count
        check_text_size(byte_count)
        check_row_count(line_count - 1, settings)
        if not non_ascii_lines and not block.isascii():
            non_ascii_lines = b"\n".join(line for line in block.splitlines() if not line.isascii())
        block = stream.read(BLOCK_BYTES)
    # UTF-16 and UTF-32, which contain null bytes, cannot be split into lines before decoding.
    is_wide_encoding = 10 * _count_byte(first_block, b"\0") > len(first_block)
    encoding_sample = first_block if is_wide_encoding else non_ascii_lines or first_block
    return first_block, encoding_sample, line_count, byte_count


def _detect_dialect(lines: list[str]) -> dict[str, Any]:
    """Return the keyword arguments for `csv.reader`."""
    sample_lines = [line for line in lines if line.strip() and not line.startswith("#")][:60] or lines[:60]
    # Sample whole lines, up to about 20,000 characters.
    line_count = max(3, int(np.searchsorted(np.cumsum([len(line) for line in sample_lines]), 20_000)))
    # Truncate long tokens, on which clevercsv takes quadratic time.
    text = re.sub(r'([^,;|\s"]{40})[^,;|\s"]+', r"\1", "".join(sample_lines[:line_count]))
    text = re.sub(r"(?m)^ | $|(?<=[,;|\t]) ", "", re.sub(" +", " ", text))
    text = re.sub(r'"[^"\n]*"', '"x"', text)  # quoted text may contain any delimiter
    # Dates and names contain spaces too, so a space is a candidate only if no other delimiter occurs.
    candidate_delimiters = " " if re.search(r"\A[^,;\t|]* \S+\s*\Z", text) else ",;\t|"
    dialect = clevercsv.Detector().detect(text, delimiters=list(candidate_delimiters)) if text else None
    return {"delimiter": (dialect and dialect.delimiter) or ",", "skipinitialspace": True}
