import shutil

from foreproof.core.package_paths import TEMPLATE_ROOT
from foreproof.project.params import conf_digest


def test_the_digest_depends_on_content_but_not_on_location_or_line_endings(tmp_path):
    expected = conf_digest(TEMPLATE_ROOT / "conf")
    config = shutil.copytree(TEMPLATE_ROOT / "conf", tmp_path / "conf") / "config.yaml"
    config.write_bytes(config.read_bytes().replace(b"\n", b"\r\n"))
    assert conf_digest(config.parent) == expected
    config.write_bytes(config.read_bytes().replace(b"[80, 95]", b"[80, 99]"))
    assert conf_digest(config.parent) != expected
