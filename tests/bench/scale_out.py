"""Compare three instances behind the shipped haproxy.cfg with one, on blocking work."""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from loading import free_ports, move_to, ok_per_second, wait_for_port
from subject import running, verdict

HAPROXY_CONFIG = Path(__file__).resolve().parents[2] / "installer/haproxy.cfg"
HOSTS = ["127.0.0.11", "127.0.0.12", "127.0.0.13"]
POOLS = {"default": {"min_workers": 16, "max_workers": 16}}
LOAD = ["--connections", "192", "SLEEP 10"]
SECONDS = 10


def instance_config(host: str, ports: dict[str, int]) -> dict[str, Any]:
    listeners: list[dict[str, Any]] = [
        {"protocol": protocol, "address": host, "port": ports[protocol]}
        for protocol in ("work", "http", "agent")
    ]
    listeners[0]["proxy_protocol"] = {"from": ["127.0.0.1/32"]}
    return {"listeners": listeners, "pools": POOLS}


def throughput(executable: Path, hosts: list[str]) -> float:
    """With one host, all three of HAProxy's servers are that instance."""
    with ExitStack() as stack:
        subjects = [stack.enter_context(running(executable, {"pools": POOLS})) for _ in hosts]
        ports = free_ports("work", "http", "agent", "front")
        for subject, host in zip(subjects, hosts):
            move_to(subject, instance_config(host, ports))

        settings = dict(zip("ABC", hosts * 3), PLAIN_BIND=f"127.0.0.1:{ports['front']}")
        settings |= {f"{name.upper()}_PORT": str(ports[name]) for name in ("work", "http", "agent")}
        environment = {"PATH": os.environ["PATH"]}
        environment |= {f"TIDEPOOL_{name}": value for name, value in settings.items()}
        command = ["haproxy", "-db", "-f", str(HAPROXY_CONFIG)]
        haproxy = stack.enter_context(subprocess.Popen(command, env=environment))
        stack.callback(haproxy.kill)
        wait_for_port("127.0.0.1", ports["front"])
        rate = ok_per_second(executable, ports["front"], SECONDS, *LOAD)
    return rate


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    executable = parser.parse_args().tidepool
    one, three = throughput(executable, HOSTS[:1]), throughput(executable, HOSTS)
    print(f"replies per second: one instance {one:.0f}, three {three:.0f}")
    return 0 if verdict("three to one", three / one, three >= 2.7 * one, "2.7x or more") else 1


if __name__ == "__main__":
    sys.exit(main())
