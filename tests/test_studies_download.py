import hashlib
import os
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from cli_helpers import run_cli

from foreproof import studies
from foreproof.config.compose import compose_packaged_settings

CONTENT = b"Date,Close\n2020-01-01,1\n"


@pytest.fixture
def served_file(tmp_path, monkeypatch):
    """The gold study's dataset, served on loopback at its repository's path."""
    gold_study = replace(studies.STUDIES["gold"], sha256=hashlib.sha256(CONTENT).hexdigest())
    file = tmp_path / "site" / gold_study.repository / gold_study.commit / gold_study.path
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(studies, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(studies.STUDIES, "gold", gold_study)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.chdir(tmp_path)
        yield file
        server.shutdown()


def test_a_download_from_the_pinned_commit_is_written_to_data_raw(served_file, tmp_path, capsys):
    run_cli(capsys, "fetch", "gold")
    assert (tmp_path / "data/raw/goldstock.csv").read_bytes() == CONTENT
    served_file.unlink()
    run_cli(capsys, "fetch", "gold")


def test_a_checksum_mismatch_or_a_failed_download_writes_nothing(served_file, tmp_path, capsys):
    served_file.write_bytes(CONTENT + b"2")
    assert "checksum" in run_cli(capsys, "fetch", "gold", status=2).stderr
    assert "checksum" in run_cli(capsys, "fetch", "gold", "--from", served_file.parent, status=2).stderr
    served_file.unlink()
    assert "--from DIR" in run_cli(capsys, "fetch", "gold", status=2).stderr
    assert "has no goldstock.csv" in run_cli(capsys, "fetch", "gold", "--from", tmp_path, status=2).stderr
    assert "gold, italy, singapore" in run_cli(capsys, "fetch", "silver", status=2).stderr
    assert not (tmp_path / "data").exists()


def test_another_file_of_the_same_name_is_kept(served_file, tmp_path, capsys):
    user_file = tmp_path / "data/raw/goldstock.csv"
    user_file.parent.mkdir(parents=True)
    user_file.write_text("user content")
    assert "Move the file" in run_cli(capsys, "fetch", "gold", status=2).stderr
    assert user_file.read_text() == "user content"


@pytest.mark.skipif(
    "FOREPROOF_STUDIES" not in os.environ,
    reason="run `foreproof fetch STUDY` for each study, and set FOREPROOF_STUDIES to data/raw",
)
@pytest.mark.parametrize("study", studies.STUDIES)
def test_each_published_file_has_its_checksum_and_is_written_to_its_studys_dataset_path(study, tmp_path):
    path = studies.fetch_study(study, tmp_path, Path(os.environ["FOREPROOF_STUDIES"]))
    assert path == tmp_path / compose_packaged_settings([f"study={study}"], {})["dataset"]["path"]
