"""The packages say which version of each library is inside."""

import re
import subprocess
import zipfile

import pytest
from serving import TIDEPOOL
from test_packages import pack

pytest_plugins = ["wine"]


def versions(notices):
    section = notices.split("===== Versions =====")[1].split("=====")[0]
    return dict(re.findall(r"^(\S+) (\d\S*)$", section, re.MULTILINE))


def test_the_windows_versions_are_those_in_the_program(wine, tmp_path):
    with zipfile.ZipFile(pack("zip", tmp_path, WINDOWS_EXE=str(wine.command[1]))) as archive:
        listed = versions(archive.read("tidepool/third-party-notices.txt").decode())
        program = archive.read("tidepool/tidepool.exe")
    assert {"libasio-dev", "node-llhttp", "mingw-w64-common"} < set(listed)
    for name in "openssl", "sqlite3":
        upstream, debians = listed[name].split("-")
        assert debians and upstream.encode() + b"\0" in program


@pytest.mark.not_sanitized("packs the release build")
def test_the_deb_lists_only_what_is_built_in(tmp_path):
    package = pack("deb", tmp_path, LINUX_EXE=str(TIDEPOOL))
    subprocess.run(["dpkg-deb", "--extract", package, tmp_path / "root"], check=True)
    listed = versions(
        (tmp_path / "root/usr/share/doc/tidepool/third-party-notices.txt").read_text()
    )
    assert "node-llhttp" in listed and "openssl" not in listed
