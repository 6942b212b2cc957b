"""Offer ten times what a pool can do, and measure what it still does and how soon it refuses."""

import argparse
import selectors
import socket
import statistics
import sys
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from subject import Subject, reset, running, verdict

SECONDS = 5
WARM_UP_SECONDS = 1
OVERLOAD = 10
MAX_QUEUE = 64
CONNECTIONS = 500  # With one request at a time each, so that no refusal waits behind a reply.
LOADS: dict[str, tuple[bytes, dict[str, Any]]] = {
    "SLEEP 10 on 8 workers": (b"SLEEP 10\n", {"min_workers": 8, "max_workers": 8}),
    "WORK 5000000 on a tuned pool": (b"WORK 5000000\n", {}),
}


@dataclass
class Latencies:
    """In seconds, from when each request was due, of the replies that came after the warm-up."""

    served: list[float] = field(default_factory=list)
    refused: list[float] = field(default_factory=list)


def offer(server: Subject, request: bytes, connections: int, rate: float | None) -> Latencies:
    """Sends at a fixed rate, or without one as soon as a connection is free."""
    clients = [server.connect() for _ in range(connections)]
    idle = deque(clients)
    due_at: dict[socket.socket, float] = {}
    latencies = Latencies()
    with selectors.DefaultSelector() as selector:
        for client in clients:
            selector.register(client, selectors.EVENT_READ, client)
        due = time.perf_counter()
        warm = due + WARM_UP_SECONDS
        while (now := time.perf_counter()) < warm + SECONDS:
            while idle and due <= now:
                client = idle.popleft()
                client.sendall(request)
                due_at[client] = due if rate else now
                due += 1 / rate if rate else 0
            for key, _ in selector.select(due - now if idle else 0.1):
                reply = key.data.recv(256)
                if not (reply.startswith((b"OK ", b"ERR busy ")) and reply.endswith(b"\n")):
                    raise AssertionError(f"unexpected reply {reply!r}")
                idle.append(key.data)
                if now >= warm:
                    kind = latencies.served if reply.startswith(b"OK") else latencies.refused
                    kind.append(time.perf_counter() - due_at[key.data])
    for client in clients:
        reset(client)
    return latencies


def judge(executable: Path, request: bytes, pool: dict[str, Any]) -> bool:
    with running(executable, {"pools": {"default": {**pool, "max_queue": MAX_QUEUE}}}) as server:
        capacity = len(offer(server, request, MAX_QUEUE // 2, None).served) / SECONDS
        result = offer(server, request, CONNECTIONS, OVERLOAD * capacity)
    goodput = len(result.served) / SECONDS
    offered = goodput + len(result.refused) / SECONDS
    served_ms = statistics.median(result.served) * 1e3
    refused_ms = statistics.median(result.refused) * 1e3
    slow_refusal_ms = statistics.quantiles(result.refused, n=100)[98] * 1e3
    print(f"  per second: capacity {capacity:.0f}, offered {offered:.0f}, served {goodput:.0f}")
    print(
        f"  ms: served p50 {served_ms:.1f}, refused p50 {refused_ms:.1f} p99 {slow_refusal_ms:.1f}"
    )
    load, kept, wait = offered / capacity, goodput / capacity, slow_refusal_ms / served_ms
    return all(
        [
            verdict("  offered to capacity", load, load >= 0.95 * OVERLOAD, f"{OVERLOAD}x"),
            verdict("  served to capacity", kept, kept >= 0.9, "0.9x or more"),
            verdict("  refused p99 to served p50", wait, wait <= 0.25, "0.25x or less"),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    executable = parser.parse_args().tidepool
    met = []
    for name, (request, pool) in LOADS.items():
        print(name)
        met.append(judge(executable, request, pool))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
