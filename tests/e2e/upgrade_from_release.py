"""Upgrades from each release's packages. `./dev test upgrade` builds those and names this file."""

import json
import os
import shutil
import subprocess

import pytest
from scripts import call, python, save
from serving import ROOT, TIDEPOOL, Server, listener, wait_until
from test_embed import build
from test_packages import pack

pytest_plugins = ["wine"]

RELEASES = ROOT / "build/releases"
EDITED = {"listeners": [listener("work")], "pools": {"default": {"min_workers": 3}}}
SALES = (ROOT / "installer/jobs/sales.csv").read_bytes()


def with_new_job(interpreter, script):
    job = {"command": [interpreter, script, "--top", "{top}"], "warm": "python"}
    return {**EDITED, "jobs": {"top": {**job, "params": {"top": {"type": "integer"}}}}}


def use_new_features(client):
    assert call(client, "top", SALES, top=1).split() == [b"Contoso"]
    client.send("RESULT " + client.ask("START top?top=1 customer,amount").removeprefix("OK "))
    assert client.data() == b""


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release(request):
    return RELEASES / request.param


class StoredRuns:
    """Runs that the release stores, in every state. 0.1.0 could store none."""

    SCRIPT = """
        import os, sys, time
        data = sys.stdin.buffer.read().strip()
        while data.startswith(b"wait") and not os.path.exists("gate"):
            time.sleep(0.05)
        sys.stdout.buffer.write(data.upper())
        sys.exit(data == b"fail")
    """

    def __init__(self, release, folder, interpreter):
        self._folder, self._ids = folder, {}
        self._inputs = [] if release.name == "0.1.0" else ["ok", "fail", "wait 1", "wait 2"]
        save(folder, "upper.py", self.SCRIPT)
        job = {"command": [interpreter, "upper.py"], "max_concurrent": 1}
        self.config = {**EDITED, "limits": {"stop_timeout_ms": 200}}
        self.config["jobs"] = {"upper": job} if self._inputs else {}

    def _state(self, client, text):
        return client.ask_json(f"STATUS {self._ids[text]}")["state"]

    def make(self, client):
        for text in self._inputs:
            self._ids[text] = client.ask(f"START upper {text}").removeprefix("OK ")
        if self._inputs:
            wait_until(lambda: self._state(client, "wait 1") == "running", "the third run")

    def check(self, client):
        if not self._inputs:
            return
        (self._folder / "gate").touch()
        for text in "ok", "wait 2":
            client.send(f"RESULT {self._ids[text]}")
            assert client.data() == text.upper().encode()
        states = [self._state(client, text) for text in self._inputs]
        assert states == ["ok", "failed", "interrupted", "ok"]


def test_the_msi(wine, new_service, release, tmp_path):
    def msiexec(option, package):
        return wine.run("msiexec", option, wine.windows_path(package), "/qn").returncode

    service = new_service("tidepool")
    service.exe = wine.drive_c / "Program Files/tidepool/tidepool.exe"
    old = release / "build/windows/tidepool.msi"
    new = pack("msi", tmp_path, WINDOWS_EXE=str(wine.command[1]))
    try:
        assert msiexec("/i", old) == 0
        runs = StoredRuns(release, service.folder, python("windows"))
        service.write_config(runs.config)
        service.wait_for_log("min_workers: 2 -> 3")
        with service.connect() as client:
            runs.make(client)
        config, log = service.config_file.read_bytes(), service.log()
        assert f"starting: tidepool {release.name}" in log

        assert msiexec("/i", new) == 0
        assert service.config_file.read_bytes() == config and service.log().startswith(log)
        with service.connect() as client:
            runs.check(client)
        shutil.copy(service.exe.parent / "installer/jobs/top_customers.py", service.folder / "jobs")
        service.write_config(with_new_job(python("windows"), "jobs/top_customers.py"))
        service.do("reload")
        with service.connect() as client:
            use_new_features(client)
    finally:
        msiexec("/x", new)
        msiexec("/x", old)


def test_the_deb(release, tmp_path):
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

    install(release / "build/linux/tidepool.deb")
    runs = StoredRuns(release, root / "etc/tidepool", python())
    server = serving(runs.config)
    try:
        runs.make(server.connect())
        assert server.stop() == 0 and f"starting: tidepool {release.name}" in server.log()
    finally:
        server.kill()
    config, log = server.config_file.read_text(), server.log()

    install(pack("deb", tmp_path, LINUX_EXE=str(TIDEPOOL)))
    assert server.config_file.read_text() == config
    script = root / "usr/share/doc/tidepool/installer/jobs/top_customers.py"
    jobs = runs.config["jobs"] | with_new_job(python(), str(script))["jobs"]
    server = serving(json.loads(config) | {"jobs": jobs})
    try:
        runs.check(server.connect())
        use_new_features(server.connect())
        assert server.log().startswith(log)
    finally:
        server.kill()


@pytest.mark.parametrize("example, program", [("", "phonebook"), ("minimal", "folder_size")])
def test_a_released_program_still_builds_and_runs(release, tmp_path, example, program):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", TIDEPOOL.parent, "--prefix", prefix], check=True)
    built = build(release / "tests/embed" / example, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert subprocess.check_output([built / program, "--help"], cwd=tmp_path / "source")
