"""Compare the server's peak memory with max_buffered_bytes, while many clients try to exceed it."""

import argparse
import selectors
import sys
import time
from pathlib import Path

from subject import Subject, allow_descriptors, expect, reset, running, verdict, wait_until

MIB = 1 << 20
BUDGET = 64 * MIB
CLIENTS = 1_000
SECONDS = 4
MOST = 2  # A growing buffer may have twice the capacity that it uses.
CONFIG = {
    "limits": {"max_buffered_bytes": BUDGET},
    "pools": {"stuck": {"min_workers": 1, "max_workers": 1}},
    "routes": {"SLEEP": "stuck"},
    "jobs": {"large": {"command": ["head", "-c", str(MIB), "/dev/zero"]}},
}
LARGE_ECHO = b"ECHO " + b"x" * 60_000 + b"\n"

# The protocol, and what each client sends. None of them reads.
LOADS = {
    "unfinished lines": ("work", b"ECHO " + b"x" * (MIB - 10)),
    "unread replies": ("work", LARGE_ECHO * 200),
    "replies behind a request that waits": ("work", b"SLEEP 600000\n" + LARGE_ECHO * 200),
    "unread echoes": ("echo", LARGE_ECHO * 200),
    "unread output of jobs": ("work", b"RUN large\n" * 200),
}


def crowd(server: Subject, protocol: str, data: bytes) -> None:
    """Every client sends as much of `data` as the server takes. Another must still be served."""
    clients = [server.connect(protocol) for _ in range(CLIENTS)]
    sent = dict.fromkeys(clients, 0)
    with selectors.DefaultSelector() as selector:
        for client in clients:
            client.setblocking(False)
            selector.register(client, selectors.EVENT_WRITE, client)
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            for key, _ in selector.select(0.1):
                client = key.data
                try:
                    sent[client] += client.send(data[sent[client] : sent[client] + MIB // 4])
                except ConnectionError:
                    sent[client] = len(data)
                if sent[client] == len(data):
                    selector.unregister(client)
    with server.connect() as other:
        expect(other, b"ECHO other\n", b"OK other\n")
    for client in clients:
        reset(client)


def judge(executable: Path, name: str) -> bool:
    with running(executable, CONFIG) as server:
        idle = server.resident_bytes()
        crowd(server, *LOADS[name])
        wait_until(server.is_idle, "every connection and buffer has gone")
        growth = server.peak_resident_bytes() - idle
    label = f"{name}: grew by {growth / MIB:.0f} MiB; to the limit"
    return verdict(label, growth / BUDGET, growth <= MOST * BUDGET, f"{MOST}x or less")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    executable = parser.parse_args().tidepool
    allow_descriptors(CLIENTS + 100)
    return 0 if all([judge(executable, name) for name in LOADS]) else 1


if __name__ == "__main__":
    sys.exit(main())
