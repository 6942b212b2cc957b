"""The zip and the .deb."""

import os
import re
import socket
import subprocess
import zipfile

import pytest
from serving import PATIENCE, ROOT, TIDEPOOL

pytest_plugins = ["wine"]


def pack(kind, folder, **settings):
    environment = os.environ | {"OUT": str(folder), **settings}
    subprocess.run([ROOT / "installer/package", kind], env=environment, check=True)
    return folder / f"tidepool.{kind}"


def check_notices(text):
    holders = ["Kohlhoff", "Cincinnati", "Zverovich", "Melman", "Hipp", "OpenSSL Project"]
    assert [
        name for name in [*holders, "Lohmann", "Indutny", "END OF TERMS"] if name not in text
    ] == []


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    """The package, unpacked with its control files."""
    folder = tmp_path_factory.mktemp("deb")
    package = pack("deb", folder, LINUX_EXE=str(TIDEPOOL))
    subprocess.run(["dpkg-deb", "--raw-extract", package, folder / "root"], check=True)
    return folder / "root"


def test_the_zip_holds_a_program_that_accepts_its_config(wine, tmp_path):
    with zipfile.ZipFile(pack("zip", tmp_path, WINDOWS_EXE=str(wine.command[1]))) as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / "tidepool"
    config = wine.windows_path(folder / "tidepool.json")
    assert wine.run(folder / "tidepool.exe", "check", "--config", config).returncode == 0
    assert (folder / "docs/service.md").exists()
    check_notices((folder / "third-party-notices.txt").read_text())


def test_the_msi_carries_the_licence_notices(wine, tmp_path):
    msi = pack("msi", tmp_path, WINDOWS_EXE=str(wine.command[1]))
    subprocess.run(["msiextract", "-C", tmp_path, msi], check=True)
    [notices] = tmp_path.rglob("third-party-notices.txt")
    check_notices(notices.read_text())
    assert "winpthreads" in notices.read_text()


def test_the_deb_carries_the_licence_notices(deb):
    check_notices((deb / "usr/share/doc/tidepool/third-party-notices.txt").read_text())


def test_the_deb_keeps_an_edited_config_and_needs_only_the_runtime(deb):
    assert (deb / "DEBIAN/conffiles").read_text() == "/etc/tidepool/tidepool.json\n"
    depends = re.search(r"^Depends: (.*)", (deb / "DEBIAN/control").read_text(), re.M)[1]
    runtime = {"libc6", "libgcc-s1", "libssl3", "libstdc++6"}
    libraries = set(re.findall(r"\blib[\w+-]+", depends))
    assert runtime <= libraries <= runtime | {"libsqlite3-0"}


def test_the_debs_default_log_goes_where_the_unit_may_write(deb):
    config = deb / "etc/tidepool/tidepool.json"
    checked = subprocess.check_output([deb / "usr/bin/tidepool", "check", "--config", config])
    assert b"/etc/tidepool/logs/tidepool.log" in checked
    assert os.readlink(deb / "etc/tidepool/logs") == "/var/log/tidepool"
    assert "\nLogsDirectory=tidepool\n" in (deb / "lib/systemd/system/tidepool.service").read_text()


def test_the_debs_default_run_store_goes_there_too(deb):
    assert os.readlink(deb / "etc/tidepool/runs") == "/var/lib/tidepool/runs"
    assert (
        "\nStateDirectory=tidepool\n" in (deb / "lib/systemd/system/tidepool.service").read_text()
    )
    assert (
        "-o tidepool -g tidepool -m 700 /var/lib/tidepool/runs"
        in (deb / "DEBIAN/postinst").read_text()
    )


def test_systemd_accepts_the_unit_and_rates_it_hardened(deb, tmp_path):
    unit = tmp_path / "tidepool.service"
    text = (deb / "lib/systemd/system/tidepool.service").read_text()
    unit.write_text(text.replace("=/usr/bin/", f"={deb}/usr/bin/"))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and unit.name not in verified.stderr, verified.stderr
    # Exposure out of 100; a unit with no hardening scores over 90.
    rating = ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]
    subprocess.run(rating, check=True)


def test_systemd_hears_of_readiness_and_of_the_stop(serve, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE)
        server = serve(env=os.environ | {"NOTIFY_SOCKET": systemd.getsockname()})
        assert systemd.recv(1024) == b"READY=1"
        assert server.stop() == 0
        assert systemd.recv(1024).startswith(b"STOPPING=1\nEXTEND_TIMEOUT_USEC=")
