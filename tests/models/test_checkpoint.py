import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from foreproof.core.errors import InputError
from foreproof.models.checkpoint import compute_directory_digest, resolve_checkpoint


def write_files(directory, names=("config.json", "model.safetensors")):
    directory.mkdir(parents=True)
    for name in names:
        (directory / name).write_text(name)
    return directory


@pytest.fixture
def hub_requests(tmp_path, monkeypatch):
    """Configure an empty hub cache and a local endpoint that returns 404. Yield the request paths."""
    constants = pytest.importorskip("huggingface_hub.constants")
    requested_paths = []

    class NotFoundHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), NotFoundHandler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield requested_paths
        server.shutdown()


def write_cached_snapshot(tmp_path, names):
    repository, commit = tmp_path / "hub/models--owner--network", "a" * 40
    (write_files(repository / "refs", ()) / "main").write_text(commit)
    return write_files(repository / "snapshots" / commit, names)


def test_the_digest_depends_on_the_weights_and_not_on_the_path_or_other_files(tmp_path):
    directory = write_files(tmp_path / "original")
    digest = compute_directory_digest(directory)
    (directory / "README.md").write_text("notes")
    assert compute_directory_digest(shutil.copytree(directory, tmp_path / "copy")) == digest
    (directory / "model.safetensors").write_text("other weights")
    assert compute_directory_digest(directory) != digest


def test_a_directory_with_only_pickled_weights_is_rejected(tmp_path):
    directory = write_files(tmp_path / "network", ("config.json", "pytorch_model.bin"))
    with pytest.raises(InputError, match="safetensors"):
        resolve_checkpoint(str(directory))


def test_a_cached_snapshot_is_used_without_a_request(tmp_path, hub_requests):
    snapshot = write_cached_snapshot(tmp_path, ("config.json", "model.safetensors"))
    assert resolve_checkpoint("owner/network") == snapshot.resolve()
    assert hub_requests == []


def test_a_failed_download_raises_an_error_that_names_the_checkpoint(hub_requests):
    with pytest.raises(InputError, match=r"owner/network .* download .* failed.*404"):
        resolve_checkpoint("owner/network")
    assert hub_requests


def test_a_partial_snapshot_is_downloaded_again(tmp_path, hub_requests):
    write_cached_snapshot(tmp_path, ("config.json",))
    with pytest.raises(InputError, match="owner/network"):
        resolve_checkpoint("owner/network")
    assert hub_requests


def test_a_missing_directory_raises_an_error_without_a_request(tmp_path, hub_requests):
    with pytest.raises(InputError, match="not a directory"):
        resolve_checkpoint(str(tmp_path / "absent"))
    assert hub_requests == []
