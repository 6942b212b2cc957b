"""Runs the real server for a test, and talks to it as a client would."""

import http.client
import itertools
import json
import os
import random
import re
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from server_process import ServerProcess, connect, poll, reset

ROOT = Path(__file__).resolve().parents[2]
TIDEPOOL = Path(os.environ.get("TIDEPOOL", ROOT / "build/linux/tidepool"))

# Only a failing test waits this long, so it is generous enough for a loaded machine.
PATIENCE = 30


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Polls until `condition` returns something true, and returns that."""
    return poll(condition, what, timeout)


def _own_ports():
    """Every tenth port, dealt out among pytest's workers, and each used once before any again."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    ports = range(20_000, 32_000, 10)[worker % workers :: workers]
    return itertools.cycle(random.sample(ports, len(ports)))


_PORTS = _own_ports()


def free_range(count):
    """The first of up to ten ports in a row that are free for both TCP and UDP.

    They are below those that the system hands out, so no test running beside this one gets them.
    """
    assert count <= 10
    for first in _PORTS:
        with suppress(OSError), ExitStack() as held:
            for port in range(first, first + count):
                for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
                    held.enter_context(socket.socket(type=kind)).bind(("127.0.0.1", port))
            return first


def free_port():
    """For a program that cannot take port 0, or a port that must outlast a restart."""
    return free_range(1)


def listener(protocol, **settings):
    return {"protocol": protocol, "address": "127.0.0.1", "port": 0, **settings}


def fixed_pool(workers, **settings):
    return {"min_workers": workers, "max_workers": workers, **settings}


def tidepool(*arguments, stdin=b""):
    """Runs a subcommand to its end. Its output is bytes."""
    command = [TIDEPOOL, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=2 * PATIENCE)


def check(folder, config):
    """Saves a config in the folder, and runs `tidepool check` on it."""
    (folder / "tidepool.json").write_text(json.dumps(config))
    return tidepool("check", "--config", folder / "tidepool.json")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Client:
    """One TCP connection. Lines are text without their LF; all else is bytes."""

    def __init__(self, port, host="127.0.0.1", source=None):
        self.socket = connect((host, port), PATIENCE, source)
        self._input = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def write(self, data):
        self.socket.sendall(data)

    def send(self, *lines):
        self.write("".join(line + "\n" for line in lines).encode())

    def read(self, size=-1):
        """That many bytes, or all until the server closes."""
        return self._input.read(size)

    def line(self):
        line = self._input.readline()
        assert line.endswith(b"\n"), f"the connection closed after {line!r}"
        return line[:-1].decode()

    def data(self):
        """The content of a DATA reply."""
        head = self.line()
        assert head.startswith("DATA "), head
        content = self.read(int(head[5:]))
        assert self.line() in ("", "\r")
        return content

    def ask(self, request):
        self.send(request)
        return self.line()

    def ask_json(self, request):
        reply = self.ask(request)
        assert reply.startswith("OK "), reply
        return json.loads(reply[3:])

    def half_close(self):
        self.socket.shutdown(socket.SHUT_WR)

    def reset(self):
        self._input.close()
        reset(self.socket)

    def close(self):
        self._input.close()
        self.socket.close()


class Server(ServerProcess):
    """`tidepool run` in a folder of its own, listening by the time it is constructed.

    A config without listeners gets one of each protocol, on port 0. `command` is what precedes
    `run`, and the other keywords go to Popen.
    """

    def __init__(self, folder, config=None, command=(TIDEPOOL,), **popen):
        super().__init__(Path(folder))
        self._clients = []
        self.write_config(config or {})
        self.launch(command, **popen)
        try:
            wait_until(self.is_listening, "the server to listen")
        except BaseException:
            self.kill()
            raise

    def write_config(self, config):
        if not isinstance(config, str):
            listeners = [listener(protocol) for protocol in ("echo", "work", "http", "agent")]
            config = json.dumps({"listeners": listeners, **config})
        self.save_config(config)

    def log(self):
        return (self.folder / "logs/tidepool.log").read_text(encoding="utf-8", errors="replace")

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log(), f"{text!r} in the log")

    def port(self, protocol="work"):
        return self.ports(protocol)[0]

    def host(self, protocol="work"):
        bound = re.search(rf"^listening: {protocol} (127\S+):\d+$", self.console(), re.MULTILINE)
        return bound[1] if bound else "127.0.0.1"

    def address(self, protocol="work"):
        return f"{self.host(protocol)}:{self.port(protocol)}"

    def connect(self, protocol="work", **options):
        """A client that is closed when the server is killed."""
        options.setdefault("host", self.host(protocol))
        self._clients.append(Client(self.port(protocol), **options))
        return self._clients[-1]

    def ask(self, request):
        with Client(self.port(), self.host()) as client:
            return client.ask(request)

    def get(self, path, method="GET", headers=None):
        """The response from the http listener, with its `text` already read."""
        connection = http.client.HTTPConnection(self.address("http"), timeout=PATIENCE)
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def stats(self):
        """Over HTTP if it can, which needs no token and is not counted as a connection."""
        if self.ports("http"):
            return json.loads(self.get("/stats").text)
        with Client(self.port(), self.host()) as client:
            return client.ask_json("STATS")

    def pool(self, name="default"):
        return self.stats()["pools"][name]

    def wait_for_pool(self, name="default", **wanted):
        wait_until(lambda: wanted.items() <= self.pool(name).items(), f"{wanted} in pool {name}")

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self):
        return self.process.wait(PATIENCE)

    def stop(self):
        """An orderly stop. Returns the exit code."""
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        for client in self._clients:
            client.close()
        super().kill()
