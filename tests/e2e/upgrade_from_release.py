"""Upgrades from the packages of 0.1.0. `./dev test upgrade` builds those and names this file."""

import json
import os
import shutil
import subprocess

import pytest
from scripts import call, python
from serving import ROOT, TIDEPOOL, Server, listener
from test_embed import build
from test_packages import pack

pytest_plugins = ["wine"]

RELEASE = ROOT / "build/release"
EDITED = {"listeners": [listener("work")], "pools": {"default": {"min_workers": 3}}}
SALES = (ROOT / "installer/jobs/sales.csv").read_bytes()


def with_new_job(interpreter, script):
    job = {"command": [interpreter, script, "--top", "{top}"], "warm": "python"}
    return {**EDITED, "jobs": {"top": {**job, "params": {"top": {"type": "integer"}}}}}


def use_new_features(client):
    assert call(client, "top", SALES, top=1).split() == [b"Contoso"]
    client.send("RESULT " + client.ask("START top?top=1 customer,amount").removeprefix("OK "))
    assert client.data() == b""


def test_the_msi(wine, new_service, tmp_path):
    def msiexec(option, package):
        return wine.run("msiexec", option, wine.windows_path(package), "/qn").returncode

    service = new_service("tidepool")
    service.exe = wine.drive_c / "Program Files/tidepool/tidepool.exe"
    old = RELEASE / "build/windows/tidepool.msi"
    new = pack("msi", tmp_path, WINDOWS_EXE=str(wine.command[1]))
    try:
        assert msiexec("/i", old) == 0
        service.write_config(EDITED)
        service.wait_for_log("min_workers: 2 -> 3")
        config, log = service.config_file.read_bytes(), service.log()
        assert "starting: tidepool 0.1.0" in log

        assert msiexec("/i", new) == 0
        assert service.config_file.read_bytes() == config and service.log().startswith(log)
        shutil.copy(service.exe.parent / "installer/jobs/top_customers.py", service.folder / "jobs")
        service.write_config(with_new_job(python("windows"), "jobs/top_customers.py"))
        service.do("reload")
        with service.connect() as client:
            use_new_features(client)
    finally:
        msiexec("/x", new)
        msiexec("/x", old)


def test_the_deb(tmp_path):
    """In a root of its own. The maintainer scripts act on the machine, so they are left out."""
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    for folder in "var/log/tidepool", "var/lib/tidepool/runs":
        (root / folder).mkdir(parents=True)

    def install(package):
        tree = tmp_path / "tree"
        shutil.rmtree(tree, ignore_errors=True)
        subprocess.run(["dpkg-deb", "--raw-extract", package, tree], check=True)
        for script in "postinst", "prerm", "postrm":
            (tree / "DEBIAN" / script).unlink()
        for link in filter(os.path.islink, (tree / "etc/tidepool").iterdir()):
            target = link.readlink()
            link.unlink()
            link.symlink_to(f"{root}{target}")
        subprocess.run(["dpkg-deb", "-Znone", "--build", tree, tmp_path / "a.deb"], check=True)
        options = f"--root={root}", "--force-depends", "--force-not-root", "--log=/dev/null"
        subprocess.run(["dpkg", *options, "-i", tmp_path / "a.deb"], check=True)

    def serving(config):
        return Server(root / "etc/tidepool", config, command=[root / "usr/bin/tidepool"])

    install(RELEASE / "build/linux/tidepool.deb")
    server = serving(EDITED)
    assert server.stop() == 0 and "starting: tidepool 0.1.0" in server.log()
    config, log = server.config_file.read_text(), server.log()

    install(pack("deb", tmp_path, LINUX_EXE=str(TIDEPOOL)))
    assert server.config_file.read_text() == config
    script = root / "usr/share/doc/tidepool/installer/jobs/top_customers.py"
    server = serving(json.loads(config) | with_new_job(python(), str(script)))
    try:
        use_new_features(server.connect())
        assert server.log().startswith(log)
    finally:
        server.kill()


@pytest.mark.parametrize("example, program", [("", "phonebook"), ("minimal", "folder_size")])
def test_a_released_program_still_builds_and_runs(tmp_path, example, program):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", TIDEPOOL.parent, "--prefix", prefix], check=True)
    built = build(RELEASE / "tests/embed" / example, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert subprocess.check_output([built / program, "--help"], cwd=tmp_path / "source")
