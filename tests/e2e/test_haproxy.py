"""The shipped haproxy.cfg, unedited, in front of three instances."""

import itertools
import json
import os
import re
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from probes import child_job
from serving import PATIENCE, ROOT, Client, fixed_pool, free_port, is_listening, wait_until

HOSTS = {"A": "127.0.0.11", "B": "127.0.0.12", "C": "127.0.0.13"}


def documented_config():
    page = (ROOT / "docs/scaling-out.md").read_text()
    return json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])


def self_signed_certificate(file):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    subprocess.run(
        [*request.split(), "-subj", "/CN=localhost", "-keyout", file, "-out", file],
        check=True,
        capture_output=True,
    )
    return file


class Cluster:
    def __init__(self, serve, spawn, folder, **extra):
        self._serve, self._folder, self._extra = serve, folder, extra
        self.plain_port, self.tls_port, *others = (free_port() for _ in range(9))
        self._ports = dict(zip(("work", "http", "agent"), others))
        self.run_ports = dict(zip(("RUNS", *HOSTS), others[3:]))
        self.pem = self_signed_certificate(folder / "tidepool.pem")
        self.instances = {}
        for name in HOSTS:
            self.start(name)

        settings = {f"{protocol.upper()}_PORT": port for protocol, port in self._ports.items()}
        settings |= HOSTS | {"PEM": self.pem}
        settings["PLAIN_BIND"] = f"127.0.0.1:{self.plain_port}"
        settings["TLS_BIND"] = f"127.0.0.1:{self.tls_port}"
        settings |= {f"{name}_BIND": f"127.0.0.1:{port}" for name, port in self.run_ports.items()}
        environment = {f"TIDEPOOL_{name}": str(value) for name, value in settings.items()}
        spawn(
            ["haproxy", "-db", "-f", ROOT / "installer/haproxy.cfg"], env=os.environ | environment
        )
        wait_until(lambda: is_listening(self.tls_port), "HAProxy to listen")

    def start(self, name):
        config = documented_config() | {"pools": {"default": fixed_pool(4)}} | self._extra
        config["runs"] = {"path": str(self._folder / f"{name}.db")}
        for listener in config["listeners"]:
            listener.update(address=HOSTS[name], port=self._ports[listener["protocol"]])
        self.instances[name] = self._serve(config)

    def ask(self, request):
        with Client(self.plain_port) as client:
            return client.ask(request)

    def _accepted(self, name):
        metrics = self.instances[name].get("/metrics").text
        return int(re.search(r"^tidepool_connections_accepted_total (\d+)", metrics, re.M)[1])

    def share_of(self, name):
        """The part of some new connections that goes to this instance."""
        count, before = 60, self._accepted(name)
        assert [self.ask("PING") for _ in range(count)] == ["OK PONG"] * count
        return (self._accepted(name) - before) / count


@pytest.fixture
def cluster(serve, spawn, tmp_path):
    return Cluster(serve, spawn, tmp_path)


def test_tls_ends_at_haproxy_and_the_instance_sees_the_real_client(cluster):
    context = ssl.create_default_context(cafile=cluster.pem)
    plain = socket.create_connection(("127.0.0.1", cluster.tls_port), PATIENCE, ("127.0.0.77", 0))
    with context.wrap_socket(plain, server_hostname="localhost") as tls, tls.makefile() as replies:
        tls.sendall(b"WHO\n")
        who = json.loads(replies.readline().removeprefix("OK "))
        assert who["client"] == "%s:%d" % tls.getsockname()
    assert who["server"] == f"127.0.0.1:{cluster.tls_port}"


def test_replies_outlast_a_half_close(cluster):
    with Client(cluster.plain_port) as client:
        client.send("SLEEP 100", "ECHO last")
        client.half_close()
        assert client.read() == b"OK 100\nOK last\n"


def test_new_connections_shift_away_from_a_saturated_instance_and_back(cluster):
    wait_until(lambda: 0.3 < cluster.share_of("A") < 0.37, "an even share")
    hog = cluster.instances["A"].connect()
    hog.write(b"PROXY UNKNOWN\r\n")
    hog.send(*["SLEEP 100000"] * 100)
    wait_until(lambda: cluster.share_of("A") < 0.05, "connections to shift away")
    assert cluster.instances["A"].get("/healthz").status == 200
    hog.reset()
    wait_until(lambda: cluster.share_of("A") > 0.3, "connections to come back")


def test_restarting_each_in_turn_loses_no_request(cluster):
    finished = threading.Event()

    def keep_asking():
        for count in itertools.count():
            if finished.is_set():
                return count
            with Client(cluster.plain_port) as client:
                # Without drain_ms, a stop would fall between some connection's two requests.
                assert client.ask("SLEEP 50") == "OK 50"
                assert client.ask(f"ECHO {count}") == f"OK {count}"

    def wait_for_traffic(name):
        wait_until(lambda: cluster.instances[name].pool()["completed"] > 20, f"traffic on {name}")

    with ThreadPoolExecutor() as executor:
        clients = [executor.submit(keep_asking) for _ in range(4)]
        try:
            for name in HOSTS:
                wait_for_traffic(name)
                assert cluster.instances[name].stop() == 0
                cluster.start(name)
                wait_for_traffic(name)
        finally:
            finished.set()
        assert all(client.result() > 0 for client in clients)


def test_connections_go_round_an_instance_that_died(cluster):
    cluster.instances["B"].kill()
    assert [cluster.ask("ECHO alive") for _ in range(12)] == ["OK alive"] * 12


def test_a_caller_gets_back_to_its_run_also_after_restarts(serve, spawn, tmp_path):
    cluster = Cluster(
        serve, spawn, tmp_path, jobs={"a": child_job("cat")}, auth={"token": "t"}, limits={}
    )

    def ask(port, source, request):
        with Client(cluster.run_ports[port], source=source) as client:
            assert client.ask("AUTH t") == "OK"
            return client.ask(request)

    sources = [f"127.0.0.{number}" for number in range(100, 112)]
    runs = {source: ask("RUNS", source, "START a hi")[3:] for source in sources}
    for name in HOSTS:
        assert cluster.instances[name].stop() == 0
        cluster.start(name)
    homes = set()
    for source, run in runs.items():
        assert ask("RUNS", source, f"RESULT {run}") == "DATA 3"
        [home] = [name for name in HOSTS if ask(name, None, f"STATUS {run}").startswith("OK")]
        homes.add(home)
    assert len(homes) > 1
