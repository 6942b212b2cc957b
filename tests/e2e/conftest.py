import re
import signal
import subprocess

import pytest
from arrangement import arrange

pytest.register_assert_rewrite("serving")

from certificates import authority  # noqa: E402, F401
from platforms import command, program  # noqa: E402, F401
from relays import relays  # noqa: E402, F401
from serving import Server  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--sanitized", action="store_true", help="$TIDEPOOL is a TSan or ASan build")


@pytest.hookimpl(tryfirst=True)  # Before -m and xdist read the marks.
def pytest_collection_modifyitems(config, items):
    arrange(config, items)


@pytest.fixture
def serve(tmp_path):
    """Starts servers, as `serve(config, **options)`, and ends those still running after the test.

    A crash or a sanitizer's report fails the test, whatever the test itself saw.
    """
    servers = []

    def start(config=None, **options):
        servers.append(Server(tmp_path / f"server{len(servers)}", config, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        print(f"console of {server.folder}:\n{server.console()[-4000:]}")
    crashes = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE}
    for server in servers:
        assert server.process.returncode not in crashes
        assert not re.search("Sanitizer|runtime error:", server.console())


@pytest.fixture
def server(serve):
    """A server with the default settings, and a listener of each protocol."""
    return serve()


@pytest.fixture
def spawn():
    """Starts other programs, with Popen's arguments, and kills them after the test."""
    processes = []

    def start(words, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        processes.append(subprocess.Popen([str(word) for word in words], **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
