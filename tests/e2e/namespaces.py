"""Two hosts in network namespaces of their own, joined by one link and to nothing else.

PYTEST_DONT_REWRITE, since a test module imports it before it is loaded as a plugin.
"""

import os
import subprocess

import pytest
from serving import PATIENCE, TIDEPOOL, wait_until

NEAR, FAR, NOBODY = "192.0.2.1", "192.0.2.2", "192.0.2.3"


class Host:
    """It lasts as long as the process that holds its namespaces."""

    def __init__(self, spawn):
        self._spawn = spawn
        holder = spawn(["unshare", "--net", "--mount", "cat"], stdin=subprocess.PIPE)
        self.pid = holder.pid
        wait_until(lambda: os.readlink(f"/proc/{self.pid}/exe").endswith("/cat"), "a namespace")
        self.enter = ["nsenter", "--target", str(self.pid), "--net", "--mount"]

    def shell(self, script):
        subprocess.run([*self.enter, "sh", "-ec", script], check=True, timeout=PATIENCE)

    def start(self, *words, **options):
        return self._spawn([*self.enter, *words], **options)

    def filter(self, rule=""):
        """Replaces the nftables rule for what arrives."""
        chain = f"chain arriving {{ type filter hook input priority 0; {rule}\n }}"
        self.shell(f"nft 'flush ruleset; table ip test {{ {chain}; }}'")

    def shape(self, rate):
        """Limits what it sends."""
        self.shell(f"tc qdisc replace dev link0 root tbf rate {rate} burst 4kb latency 50ms")


class Network:
    def __init__(self, spawn, folder):
        self.near, self.far, self._folder = Host(spawn), Host(spawn), folder
        self.near.shell(f"ip link add link0 type veth peer name link0 netns {self.far.pid}")
        for host, address in (self.near, NEAR), (self.far, FAR):
            host.shell(f"ip address add {address}/24 dev link0; ip link set link0 up")

    def serve_echo(self, ports):
        console = self._folder / "echo.txt"
        with console.open("wb") as file:
            words = TIDEPOOL, "run", "--echo", ports, "--address", FAR
            self.far.start(*words, stdout=file, stderr=file)
        wait_until(lambda: "listening: udp-echo" in console.read_text(), "the far end to listen")

    def name(self, name, *addresses):
        hosts = self._folder / "hosts"
        hosts.write_text("".join(f"{address} {name}\n" for address in addresses))
        self.near.shell(f"mount --bind {hosts} /etc/hosts")


@pytest.fixture
def network(spawn, tmp_path):
    trial = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"no namespaces here, so only relays test the probe: {trial.stderr.strip()}")
    return Network(spawn, tmp_path)
