"""`tidepool probe` on loopback: against iperf3, over a thousand ports, and with ports that hang."""

import argparse
import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median
from typing import Any

from loading import free_ports, move_to, wait_for_port
from subject import PATIENCE_S, Subject, allow_descriptors, running, verdict

PORTS = 1000
SECONDS = 2
TIMEOUT_S = 1


def probe(executable: Path, ports: str, *options: str) -> tuple[Any, float]:
    """Its reports, and how long it took."""
    began = time.monotonic()
    command = [str(executable), "probe", "127.0.0.1", ports, "--json", *options]
    output = subprocess.run(command, capture_output=True, timeout=PATIENCE_S).stdout
    return json.loads(output), time.monotonic() - began


def require_all(reports: Any, result: str) -> None:
    if others := [report for report in reports if report["result"] != result]:
        raise RuntimeError(f"{len(others)} ports were not {result}, such as {others[0]}")


def free_range() -> range:
    """Below the ports that the system gives to clients."""
    for first in range(10_000, 31_000, PORTS):
        with suppress(OSError), ExitStack() as stack:
            for port in range(first, first + PORTS):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return range(first, first + PORTS)
    raise RuntimeError(f"there are no {PORTS} free ports in a row")


def cpu_seconds(subject: Subject) -> float:
    threads = Path(f"/proc/{subject.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def many_ports(executable: Path, subject: Subject, ports: range) -> bool:
    text, before = f"{ports[0]}-{ports[-1]}", subject.resident_bytes()
    protocols = ("echo", "udp-echo")
    listeners = [{"protocol": name, "address": "127.0.0.1", "port": text} for name in protocols]
    subject.reconfigure({"listeners": listeners})
    wait_for_port("127.0.0.1", ports[-1])
    time.sleep(0.5)
    megabytes, cpu = (subject.resident_bytes() - before) / 1e6, cpu_seconds(subject)
    time.sleep(SECONDS)
    share = (cpu_seconds(subject) - cpu) / SECONDS
    print(f"{PORTS} ports of both TCP and UDP: {megabytes:.1f} MB, and idle {share:.2%} of a core")
    met = True
    for name in "TCP", "UDP":
        reports, took = probe(executable, text, *["--udp"] * (name == "UDP"))
        require_all(reports, "ok")
        met &= verdict(
            f"{PORTS} {name} ports in {took:.2f} s, to 2 s", took / 2, took < 2, "under 1x"
        )
    return met


def silent_ports(executable: Path) -> bool:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(PORTS)]
        ports = ",".join(str(one.getsockname()[1]) for one in held)
        reports, took = probe(executable, ports, "--timeout-ms", str(1000 * TIMEOUT_S))
    require_all(reports, "timeout")
    ratio = took / TIMEOUT_S
    return verdict(f"{PORTS} silent ports to one timeout", ratio, ratio <= 1.5, "1.5x or less")


def iperf3_each_way() -> float:
    """In Mbit/s: the mean of its two directions."""
    port = str(free_ports("iperf3")["iperf3"])
    serving = ["iperf3", "--server", "--one-off", "--forceflush", "-B", "127.0.0.1", "-p", port]
    with subprocess.Popen(serving, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            next(line for line in server.stdout if b"listening" in line)
            client = f"iperf3 -c 127.0.0.1 -p {port} --bidir --json -t {SECONDS}".split()
            end = json.loads(subprocess.check_output(client, timeout=PATIENCE_S))["end"]
        finally:
            server.kill()
    sums = end["sum_received"], end["sum_received_bidir_reverse"]
    return float(sum(one["bits_per_second"] for one in sums)) / 2e6


def throughput(executable: Path, subject: Subject, rounds: int) -> bool:
    port = free_ports("echo")["echo"]
    move_to(subject, {"listeners": [{"protocol": "echo", "address": "127.0.0.1", "port": port}]})
    ratios = []
    for _ in range(rounds):
        reports, _ = probe(executable, str(port), "--throughput", "--seconds", str(SECONDS))
        require_all(reports, "ok")
        ours, theirs = reports[0]["mbit_per_s"], iperf3_each_way()
        print(f"Mbit/s each way: probe {ours:.0f}, iperf3 --bidir {theirs:.0f}")
        ratios.append(ours / theirs)
    ratio = median(ratios)
    return verdict("--throughput to iperf3", ratio, ratio >= 0.5, "0.5x or more")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    allow_descriptors(4 * PORTS)
    with running(args.tidepool, {}) as subject:
        met = [many_ports(args.tidepool, subject, free_range()), silent_ports(args.tidepool)]
        met.append(throughput(args.tidepool, subject, args.rounds))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
