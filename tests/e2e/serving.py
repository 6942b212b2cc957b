"""Runs the real server for a test, and talks to it as a client would."""

import http.client
import json
import os
import random
import re
import signal
import socket
import struct
import subprocess
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDEPOOL = Path(os.environ.get("TIDEPOOL", ROOT / "build/linux/tidepool"))

# Only a failing test waits this long, so it is generous enough for a loaded machine.
PATIENCE = 30


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return result


def free_port():
    """For a program that cannot take port 0, or a port that must outlast a restart.

    It is below those that the system hands out, which a test running beside this one might get.
    """
    while True:
        address = ("127.0.0.1", random.randrange(10_000, 32_000))
        with suppress(OSError), socket.create_server(address):
            return address[1]


def listener(protocol, **settings):
    return {"protocol": protocol, "address": "127.0.0.1", "port": 0, **settings}


def fixed_pool(workers, **settings):
    return {"min_workers": workers, "max_workers": workers, **settings}


def tidepool(*arguments, stdin=b""):
    """Runs a subcommand to its end. Its output is bytes."""
    command = [TIDEPOOL, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=2 * PATIENCE)


class Client:
    """One TCP connection. Lines are text without their LF; all else is bytes."""

    def __init__(self, port, host="127.0.0.1", source=None):
        self.socket = socket.create_connection((host, port), PATIENCE, source and (source, 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def close(self):
        self._input.close()
        self.socket.close()


class Server:
    """`tidepool run` in a folder of its own, listening by the time it is constructed.

    A config without listeners gets one of each protocol, on port 0. `command` is what precedes
    `run`, and the other keywords go to Popen.
    """

    def __init__(self, folder, config=None, command=(TIDEPOOL,), **popen):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config_file = self.folder / "tidepool.json"
        self._console = self.folder / "console.txt"
        self._clients = []
        self.write_config(config or {})
        with self._console.open("wb") as console:
            self.process = subprocess.Popen(
                [*command, "run", "--config", self.config_file.name],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                **popen,
            )
        self.pid = self.process.pid
        try:
            wait_until(self._has_started, "the server to listen")
        except BaseException:
            self.kill()
            raise

    def _has_started(self):
        assert self.process.poll() is None, f"the server exited:\n{self.console()}"
        return re.search(r"^log: ", self.console(), re.MULTILINE)

    def write_config(self, config):
        """Replaces the file in one step, so that the server never reads half of it."""
        if not isinstance(config, str):
            listeners = [listener(protocol) for protocol in ("echo", "work", "http", "agent")]
            config = json.dumps({"listeners": listeners, **config})
        draft = self.config_file.with_suffix(".new")
        draft.write_text(config, encoding="utf-8")
        draft.replace(self.config_file)

    def console(self):
        return self._console.read_text(encoding="utf-8", errors="replace")

    def log(self):
        return (self.folder / "logs/tidepool.log").read_text(encoding="utf-8", errors="replace")

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log(), f"{text!r} in the log")

    def ports(self, protocol):
        """One for each socket that it opened at its start, in the order of the config."""
        pattern = rf"^listening: {protocol} .*:(\d+)$"
        return [int(port) for port in re.findall(pattern, self.console(), re.MULTILINE)]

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
        self.process.kill()
        self.process.wait()
