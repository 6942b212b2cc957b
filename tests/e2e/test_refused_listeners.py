"""A config whose listeners cannot open leaves the working ones alone, however often it is tried."""

import os
import signal
import socket
from contextlib import suppress
from pathlib import Path

import pytest
from serving import Client, free_port, listener, wait_until

NOT_OURS = "192.0.2.1"  # Reserved for documentation, and only ever given to bind().


def listening_sockets(server, port):
    """The inodes of its sockets on that port. One that is closed and opened again gets another."""
    own = set()
    for descriptor in Path(f"/proc/{server.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            own.add(os.readlink(descriptor))
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    found = {row[9] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"}
    return {inode for inode in found if f"socket:[{inode}]" in own}


@pytest.mark.parametrize("case", ["missing address", "taken address", "a later one is missing"])
def test_the_working_socket_is_never_closed(serve, case):
    port, other = free_port(), free_port()
    kept = listener("echo", port=other)
    server = serve({"listeners": [listener("work", port=port), kept]})
    before = listening_sockets(server, port)
    wanted = {
        "missing address": [listener("work", address=NOT_OURS, port=port), kept],
        "taken address": [listener("work", address="127.0.0.2", port=port), kept],
        "a later one is missing": [
            listener("work", address="0.0.0.0", port=port),
            listener("echo", address=NOT_OURS, port=other),
        ],
    }[case]
    with socket.create_server(("127.0.0.2", port)):
        server.write_config({"listeners": wanted})
        server.signal(signal.SIGHUP)
        wait_until(lambda: "reload failed" in server.log(), "the refusal")
        assert len(before) == 1 and listening_sockets(server, port) == before
        with Client(port) as client:
            assert client.ask("ECHO a") == "OK a"
