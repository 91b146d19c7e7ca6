"""Normalization and tokenization of column names."""

import re
import unicodedata


def normalize_name(name: str) -> str:
    """Remove case, spacing and punctuation from a column name."""
    return re.sub(r"^#|[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())


def split_words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
