"""The soak's traffic to each kind of job and run, over HTTP and TLS too. Every input is unique."""

import os
import random
import socket
import ssl
import sys
import time
from collections.abc import Callable
from functools import partial
from http.client import parse_headers
from io import BufferedReader
from pathlib import Path
from typing import Any

from certificate import self_signed
from subject import LISTENERS, Subject, expect

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidepool"
SCRIPTS = {
    "reverse.py": "import sys\nsys.stdout.buffer.write(sys.stdin.buffer.read()[::-1])\n",
    "function.py": "def reverse(body: bytes):\n    return body[::-1]\n",
    "file.py": "import sys\nopen(sys.argv[2], 'wb').write(open(sys.argv[1], 'rb').read()[::-1])\n",
    "tick.py": "import sys, time\nprint(int(time.time() // 60), file=open(sys.argv[1], 'a'))\n",
}
LONGEST_BATCH = 16

# Sends one request for each input, and checks the replies.
Exchange = Callable[[socket.socket, list[bytes]], None]


def lasting_config(folder: Path, under_wine: bool) -> dict[str, Any]:
    """One process for each job, replaced now and then, so that the counts at rest stay the same."""
    for name, source in SCRIPTS.items():
        (folder / name).write_text(source)
    drive = "Z:" * under_wine
    python = f"Z:{TOOLS}/windows-python/python.exe" if under_wine else sys.executable

    def job(script: str, *arguments: str, **settings: Any) -> dict[str, Any]:
        command = [python, f"{drive}{folder}/{script}", *arguments]
        return {"command": command, "max_concurrent": 1, **settings}

    kept = {"warm_min": 1, "max_runs": 20_000}
    upload = {"params": {"upload": {"type": "file"}}, "reply": "reversed"}
    jobs = {
        "reverse": job("reverse.py", warm="python", **kept),
        "fresh": job("reverse.py", warm="python", warm_min=1, max_runs=1),
        "function": job("function.py", function="reverse", history=True, **kept),
        "file": job("file.py", "{upload}", "{@out}/reversed", warm="python", **upload, **kept),
        "tick": job("tick.py", f"{drive}{folder}/ticks", schedule="* * * * *"),
    }
    api: dict[str, Any] = {"protocol": "api", "address": "127.0.0.1", "port": 0}
    secure = {**api, "tls": {"certificate": f"{drive}{self_signed(folder)}"}}
    return {
        "listeners": [*LISTENERS, api, secure],
        "jobs": jobs,
        "runs": {"max_bytes": 1 << 20},
    }


def scheduled_runs(folder: Path, since: float) -> int:
    """How many there were. Raises unless each whole minute since then has had exactly one."""
    ticks = folder / "ticks"
    minutes = [int(word) for word in ticks.read_text().split()] if ticks.exists() else []
    owed = set(range(int(since // 60) + 1, int(time.time() // 60)))
    if len(set(minutes)) < len(minutes) or not owed <= set(minutes):
        raise AssertionError(f"the schedule ran in minutes {minutes}, and owed {sorted(owed)}")
    return len(minutes)


def data(content: bytes) -> bytes:
    return b"DATA %d\n%s\n" % (len(content), content)


def run_attached(job: bytes, client: socket.socket, inputs: list[bytes]) -> None:
    requests = b"".join(data(b"RUN %s %s" % (job, one)) for one in inputs)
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


def upload_files(client: socket.socket, inputs: list[bytes]) -> None:
    head = b"POST /jobs/file HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n"
    head += b"Content-Type: multipart/form-data; boundary=the-part-ends\r\n\r\n"
    part = b'--the-part-ends\r\nContent-Disposition: form-data; name="upload"; filename="a"\r\n\r\n'
    with client.makefile("rb") as responses:
        for one in inputs:
            form = part + one + b"\r\n--the-part-ends--\r\n"
            client.sendall(head % len(form) + form)
            if (body := read_body(responses)) != one[::-1]:
                raise AssertionError(f"expected {one[::-1][:60]!r}, received {body[:200]!r}")


# The listener, the exchange, and the most requests in one visit.
KINDS: dict[str, tuple[str, Exchange, int]] = {
    "warm runs": ("work", partial(run_attached, b"reverse"), 80),
    "fresh runs": ("work", partial(run_attached, b"fresh"), 1),
    "function calls with history": ("work", partial(run_attached, b"function"), 80),
    "stored runs": ("work", run_stored, 80),
    "uploads with a result file": ("api", upload_files, 16),
    "HTTP requests": ("api", call_over_http, 80),
    "requests over TLS": ("api over TLS", call_over_http, 80),
}


def visit(server: Subject, kind: str, folder: Path, chance: random.Random) -> int:
    """One connection's worth of that kind. Returns how many requests it checked."""
    listener, exchange, most = KINDS[kind]
    client = server.connect(listener)
    if listener.endswith("TLS"):
        context = ssl.create_default_context(cafile=folder / "site.pem")
        client = context.wrap_socket(client, server_hostname="localhost")
    inputs = [chance.randbytes(chance.randint(8, 600)) for _ in range(chance.randint(1, most))]
    with client:
        for first in range(0, len(inputs), LONGEST_BATCH):
            exchange(client, inputs[first : first + LONGEST_BATCH])
    return len(inputs)
