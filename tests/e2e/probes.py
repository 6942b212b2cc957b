"""Looks at a running server from outside, and brings it into the states that tests need."""

import os
import select
from contextlib import suppress
from pathlib import Path

from serving import TIDEPOOL, wait_until

JOB_CHILD = TIDEPOOL.parent / "tests/child/job_child"
FOREVER = "SLEEP 600000"


def code(reply):
    """The code of an ERR reply, which must have a message too. Any other reply is kept whole."""
    words = reply.split(" ", 2)
    return words[1] if words[0] == "ERR" and len(words) == 3 else reply


def codes(client, count):
    return [code(client.line()) for _ in range(count)]


def framed(request, end=b"\n"):
    return b"DATA %d" % len(request) + end + request + end


def has_input(client):
    """Valid only while the client has taken all that it received before."""
    return bool(select.select([client.socket], [], [], 0)[0])


def flood(client, block, most=256 << 20):
    """Repeats `block` without reading until the server stops taking it. Returns the bytes sent."""
    sent = 0
    while select.select([], [client.socket], [], 0.5)[1]:
        sent += client.socket.send(memoryview(block)[sent % len(block) :])
        assert sent < most, "the server never stopped reading"
    return sent


def occupy(server, workers=1, pool="default"):
    """A client whose requests hold that many workers until it is reset."""
    client = server.connect()
    client.send(*[FOREVER] * workers)
    server.wait_for_pool(pool, busy=workers)
    return client


def child_job(*arguments, **settings):
    return {"command": [str(word) for word in (JOB_CHILD, *arguments)], **settings}


def gated_job(**settings):
    """A job that runs until `open_gate`, for work whose end the test chooses."""
    return child_job("wait-for", "gate", **settings)


def open_gate(server):
    (server.folder / "gate").touch()


def wait_for_connections(server, count):
    wait_until(lambda: server.stats()["connections"] == count, f"{count} connections")


def descriptors(server):
    return len(os.listdir(f"/proc/{server.pid}/fd"))


def of_each_thread(server, name):
    """The text of that file in /proc. A thread that ends meanwhile is left out."""
    texts = []
    for task in Path(f"/proc/{server.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            texts.append((task / name).read_text())
    return texts


def status_fields(pid):
    """Those of /proc/PID/stat, from the state on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def cpu_seconds(server):
    return sum(map(int, status_fields(server.pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def is_running(pid):
    try:
        return status_fields(pid)[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
