"""What TLS costs: kept-alive requests, open connections during a storm of handshakes, memory."""

import argparse
import json
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from certificate import self_signed
from loading import free_ports, move_to, ok_per_second
from subject import PATIENCE_S, Subject, allow_descriptors, expect, running, verdict

STORM_SECONDS = 3
IDLE_CONNECTIONS = 500


def kept_alive(executable: Path, ports: dict[str, int], pem: Path, rounds: int) -> bool:
    ratios = []
    for _ in range(rounds):
        plain = ok_per_second(executable, ports["plain"], 1)
        secure = ok_per_second(executable, ports["tls"], 1, "--ca-file", str(pem))
        print(f"replies a second: plain {plain:.0f}, TLS {secure:.0f}")
        ratios.append(secure / plain)
    ratio = median(ratios)
    return verdict("kept-alive TLS to plain", ratio, ratio >= 0.8, "0.8x or more")


def client_hello() -> bytes:
    outgoing = ssl.MemoryBIO()
    client = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), outgoing, False, "localhost")
    try:
        client.do_handshake()
    except ssl.SSLWantReadError:
        pass
    return outgoing.read()


def storm(executable: Path, port: int, pem: Path) -> bool:
    """One hello, sent again and again, makes the server sign and costs the sender nothing."""
    command = [str(executable), "bench", "--to", f"127.0.0.1:{port}", "--ca-file", str(pem)]
    command += f"--json --connections 2 --rate 500 --seconds {STORM_SECONDS}".split()
    hello, waves = client_hello(), []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as steady:
        time.sleep(0.2)
        while steady.poll() is None:
            began = time.monotonic()
            with ExitStack() as stack:
                wave = [stack.enter_context(connect(port)) for _ in range(400)]
                for connection in wave:
                    connection.sendall(hello)
                if not all(connection.recv(1) for connection in wave):
                    raise RuntimeError("a hello was not answered")
            waves.append(time.monotonic() - began)
        report = json.loads(steady.communicate()[0])
    wave_ms = 1e3 * median(waves)
    print(f"400 handshakes take {wave_ms:.0f} ms; beside them, p99 is {report['p99_ms']:.1f} ms")
    ratio = report["p99_ms"] / wave_ms
    return verdict("p99 of open connections to one wave", ratio, ratio <= 0.1, "0.1x or less")


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), PATIENCE_S)


def idle_memory(subject: Subject, port: int, pem: Path) -> None:
    context = ssl.create_default_context(cafile=pem)
    with ExitStack() as stack:
        before = 0
        for count in range(IDLE_CONNECTIONS + 1):
            connection = context.wrap_socket(connect(port), server_hostname="127.0.0.1")
            expect(stack.enter_context(connection), b"ECHO hello\n", b"OK hello\n")
            before = before if count else subject.resident_bytes()
        each = (subject.resident_bytes() - before) / IDLE_CONNECTIONS
    print(f"each idle TLS connection: {each / 1000:.1f} KB")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    allow_descriptors(2 * IDLE_CONNECTIONS)
    ports = free_ports("plain", "tls")
    with tempfile.TemporaryDirectory() as folder, running(args.tidepool, {}) as subject:
        pem = self_signed(Path(folder))
        listeners: list[Any] = [{"address": "127.0.0.1", "port": port} for port in ports.values()]
        listeners[1]["tls"] = {"certificate": str(pem)}
        move_to(subject, {"listeners": listeners})
        idle_memory(subject, ports["tls"], pem)
        met = [kept_alive(args.tidepool, ports, pem, args.rounds)]
        met.append(storm(args.tidepool, ports["tls"], pem))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
