"""The files of a pretrained network: a local directory, or a snapshot from the Hugging Face Hub."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from foreproof.core.errors import InputError

# Weights in other formats are pickles, which can execute code when they are loaded.
_FILE_PATTERNS = ["config.json", "*.safetensors", "*.safetensors.index.json"]


def resolve_checkpoint(checkpoint: str) -> Path:
    """Return the directory of `checkpoint`, and download it if it is a hub name that is not cached.

    A cached snapshot is used without a network request, so a new upstream revision changes no result.
    """
    directory = Path(checkpoint).expanduser()
    if not directory.is_dir():
        directory = _download_snapshot(checkpoint)
    if not _has_required_files(directory):
        raise InputError(f"The checkpoint {checkpoint} needs a config.json and a .safetensors file.")
    return directory.resolve()


def compute_directory_digest(directory: Path) -> str:
    """Return the SHA-256 digest of the checkpoint's configuration and weights, wherever they are stored."""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _FILE_PATTERNS for path in directory.glob(pattern)):
        status = path.stat()
        digest.update(path.name.encode() + _hash_file(path, status.st_size, status.st_ctime_ns))
    return digest.hexdigest()


def _download_snapshot(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):  # not cached, or not a valid name; the download reports which
        directory = Path(snapshot_download(repository, allow_patterns=_FILE_PATTERNS, local_files_only=True))
        if _has_required_files(directory):  # an interrupted download leaves a partial snapshot
            return directory
    try:
        return Path(snapshot_download(repository, allow_patterns=_FILE_PATTERNS))
    except Exception as error:  # the client raises its own, its HTTP library's and built-in types
        cause = " ".join(str(error).split())
        raise InputError(
            f"The checkpoint {repository} is not a directory, and its download from the Hugging Face Hub "
            f"failed. Check the name and the connection, or set the model's `checkpoint` to a directory "
            f"that holds its files. {type(error).__name__}: {cause}"
        ) from None


def _has_required_files(directory: Path) -> bool:
    return (directory / "config.json").is_file() and any(directory.glob("*.safetensors"))


@cache
def _hash_file(path: Path, byte_count: int, change_time_ns: int) -> bytes:
    """`byte_count` and `change_time_ns` are in the cache key, so that a modified file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
