"""Runs a module's tests against both the Linux server and tidepool.exe under Wine.

The two differ in their sockets, threads and processes. A module asks for this by importing the
`platform` and `serve_on_platform` fixtures.
"""

import json
import signal
import subprocess

import pytest
from probes import JOB_CHILD
from serving import PATIENCE, TIDEPOOL, Server

linux_only = pytest.mark.parametrize("platform", ["linux"])


class WineServer(Server):
    """Takes the configs and signals that are meant for the Linux server."""

    def __init__(self, wine, folder, config=None, command=None):
        self._job_child = wine.windows_path(wine.command[1].parent / "tests/child/job_child.exe")
        super().__init__(folder, config, command or wine.command, env=wine.env)

    def write_config(self, config):
        if isinstance(config, dict):
            linux, windows = json.dumps(str(JOB_CHILD)), json.dumps(self._job_child)
            config = json.loads(json.dumps(config).replace(linux, windows))
        super().write_config(config)

    def signal(self, number):
        """Wine turns SIGINT into Ctrl+C. A console has no reload signal, but sees the save."""
        if number != signal.SIGHUP:
            super().signal(signal.SIGINT)


@pytest.fixture(params=["linux", "windows"])
def platform(request):
    return request.param


@pytest.fixture(name="serve")
def serve_on_platform(platform, serve, request, tmp_path):
    if platform == "linux":
        yield serve
        return
    wine = request.getfixturevalue("wine")
    servers = []

    def start(config=None, **options):
        servers.append(WineServer(wine, tmp_path / f"server{len(servers)}", config, **options))
        return servers[-1]

    yield start
    ended = [server.process.poll() for server in servers]
    for server in servers:
        server.kill()
        print(f"console of {server.folder}:\n{server.console()[-4000:]}")
    assert set(ended) <= {None, 0, -signal.SIGKILL}, "a server crashed"


@pytest.fixture
def program(platform, request):
    """The words that start tidepool on the platform, and the keywords for Popen."""
    if platform == "linux":
        return [TIDEPOOL], {}
    wine = request.getfixturevalue("wine")
    return list(wine.command), {"env": wine.env}


@pytest.fixture
def command(program):
    """Runs a subcommand to its end on the platform. Its output is text."""

    def run(*arguments):
        words, options = program
        options = dict(options, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        return subprocess.run([*words, *map(str, arguments)], timeout=2 * PATIENCE, **options)

    return run
