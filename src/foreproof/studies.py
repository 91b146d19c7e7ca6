"""Download the datasets of the published studies from their authors' repositories, at a pinned commit."""

import hashlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from foreproof.core.errors import InputError
from foreproof.storage.atomic import write_atomically

BASE_URL = "https://raw.githubusercontent.com"
_MAX_DOWNLOAD_BYTES = 16 << 20  # far above the largest dataset
_DOWNLOAD_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Study:
    repository: str
    commit: str
    path: str
    sha256: str

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def url(self) -> str:
        return f"{BASE_URL}/{self.repository}/{self.commit}/{self.path}"

    def matches_checksum(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


STUDIES = {
    "gold": Study(
        "unhing/TimeSeries-GoldStock",
        "48fc930225548a89e3b44a61308e019418c58f69",
        "data/goldstock.csv",
        "c483c2feccc1ff7117036d8fa7db0c7c2c8a61707afddd7b088f48aad11fdcf5",
    ),
    "italy": Study(
        "r1cky0/Italian-energy-consumption-prediction",
        "f4d0147ee5444e080019b4a90f5ba3c9252863b1",
        "caricoITAday.xlsx",
        "385067df585c3ae2683dee8186cea339d12f2f129209969832cf012a2c732755",
    ),
    "singapore": Study(
        "YoNG-Zaii/Singapore-COVID-19-Daily-Cases",
        "05483f53210ae97aade9a2d98cd319b3ea488c1e",
        "Singapore_C19_Time_Series.csv",
        "24228c038b2aff156280a9686925a40d36f74dfa2dcdf1ad8e830e02cf130e51",
    ),
}


def fetch_study(name: str, project_root: Path, source_directory: Path | None = None) -> Path:
    """Write a study's dataset to data/raw/, and return its path. `source_directory` replaces the download."""
    if name not in STUDIES:
        raise InputError(f"Unknown study {name}. Choose from {', '.join(STUDIES)}.")
    study = STUDIES[name]
    target_path = project_root / "data" / "raw" / study.file_name
    if target_path.exists():
        if not study.matches_checksum(target_path.read_bytes()):
            raise InputError(
                f"{target_path} exists, and does not have the study's checksum. Move the file first."
            )
        return target_path
    content = _read_local_copy(study, source_directory) if source_directory else _download_dataset(study)
    if not study.matches_checksum(content):
        raise InputError(
            f"{study.file_name} does not match the study's SHA-256 checksum. Download it from {study.url}."
        )
    with write_atomically(target_path) as temporary_path:
        temporary_path.write_bytes(content)
    return target_path


def _read_local_copy(study: Study, directory: Path) -> bytes:
    """Read the dataset from `directory`, which may be a clone of the study's repository."""
    for path in (directory / study.file_name, directory / study.path):
        if path.is_file():
            return path.read_bytes()
    raise InputError(f"{directory} has no {study.file_name}.")


def _download_dataset(study: Study) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(study.url, timeout=_DOWNLOAD_TIMEOUT_SECONDS) as response:
            return response.read(_MAX_DOWNLOAD_BYTES)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Cannot download {study.url} ({error}). Download it manually, and pass --from DIR."
        ) from None
