"""The soak's traffic to warm jobs, stored runs, HTTP and TLS. Every input is unique."""

import os
import random
import socket
import ssl
import sys
from collections.abc import Callable
from http.client import parse_headers
from io import BufferedReader
from pathlib import Path
from typing import Any

from certificate import self_signed
from subject import LISTENERS, Subject, expect

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidepool"
SCRIPT = "import sys\nsys.stdout.buffer.write(sys.stdin.buffer.read()[::-1])\n"
LONGEST_BATCH = 16

# Sends one request for each input, and checks the replies.
Exchange = Callable[[socket.socket, list[bytes]], None]


def lasting_config(folder: Path, under_wine: bool) -> dict[str, Any]:
    """One warm process, replaced now and then, so that the counts at rest are always the same."""
    (folder / "reverse.py").write_text(SCRIPT)
    drive = "Z:" * under_wine
    python = f"Z:{TOOLS}/windows-python/python.exe" if under_wine else sys.executable
    job = {"command": [python, f"{drive}{folder}/reverse.py"], "warm": "python"}
    api: dict[str, Any] = {"protocol": "api", "address": "127.0.0.1", "port": 0}
    secure = {**api, "tls": {"certificate": f"{drive}{self_signed(folder)}"}}
    return {
        "listeners": [*LISTENERS, api, secure],
        "jobs": {"reverse": {**job, "max_concurrent": 1, "max_runs": 20_000}},
        "runs": {"max_bytes": 1 << 20},
    }


def data(content: bytes) -> bytes:
    return b"DATA %d\n%s\n" % (len(content), content)


def run_warm(client: socket.socket, inputs: list[bytes]) -> None:
    requests = b"".join(data(b"RUN reverse " + one) for one in inputs)
    expect(client, requests, b"".join(data(one[::-1]) for one in inputs))


def run_stored(client: socket.socket, inputs: list[bytes]) -> None:
    client.sendall(b"".join(data(b"START reverse " + one) for one in inputs))
    with client.makefile("rb") as replies:
        requests = b"".join(replies.readline().replace(b"OK", b"RESULT", 1) for _ in inputs)
    expect(client, requests, b"".join(data(one[::-1]) for one in inputs))


def read_body(responses: BufferedReader) -> bytes:
    status = responses.readline()
    body = responses.read(int(parse_headers(responses)["Content-Length"]))
    return body if status.startswith(b"HTTP/1.1 200 ") else status + body


def call_over_http(client: socket.socket, inputs: list[bytes]) -> None:
    """The first goes to the job, so that later ones finish before it."""
    request = b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"
    paths = [b"/jobs/reverse", *[b"/verbs/ECHO"] * (len(inputs) - 1)]
    client.sendall(b"".join(request % (path, len(one), one) for path, one in zip(paths, inputs)))
    with client.makefile("rb") as responses:
        for expected in [inputs[0][::-1], *inputs[1:]]:
            if (body := read_body(responses)) != expected:
                raise AssertionError(f"expected {expected[:60]!r}, received {body[:200]!r}")


KINDS: dict[str, tuple[str, Exchange]] = {
    "warm runs": ("work", run_warm),
    "stored runs": ("work", run_stored),
    "HTTP requests": ("api", call_over_http),
    "requests over TLS": ("api over TLS", call_over_http),
}


def visit(server: Subject, kind: str, folder: Path, chance: random.Random) -> int:
    """One connection's worth of that kind. Returns how many requests it checked."""
    listener, exchange = KINDS[kind]
    client = server.connect(listener)
    if listener.endswith("TLS"):
        context = ssl.create_default_context(cafile=folder / "site.pem")
        client = context.wrap_socket(client, server_hostname="localhost")
    sizes = [chance.randint(1, LONGEST_BATCH) for _ in range(5)]
    with client:
        for size in sizes:
            exchange(client, [chance.randbytes(chance.randint(8, 600)) for _ in range(size)])
    return sum(sizes)
