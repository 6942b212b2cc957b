"""A stop answers every request that was read, and ends on time."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from platforms import platform, serve_on_platform  # noqa: F401
from probes import FOREVER, code, codes, flood, gated_job, occupy, open_gate, wait_for_connections
from serving import fixed_pool, listener, wait_until

pytest_plugins = ["wine"]

# Longer than any test waits, so a stop that relied on it would fail.
NO_DEADLINE = {"stop_timeout_ms": 600_000}


def begin_stop(server, state="stopping"):
    server.signal(signal.SIGTERM)
    wait_until(lambda: server.stats()["state"] == state, state)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_idle_clients_do_not_delay_a_stop(serve, number):
    server = serve({"limits": NO_DEADLINE})
    clients = [server.connect(protocol) for protocol in ("work", "echo") * 20]
    clients[0].write(b"ECHO an unfinished line")
    server.connect("http")
    wait_for_connections(server, 40)
    server.signal(number)
    assert server.wait() == 0
    assert [client.read() for client in clients] == [b""] * 40
    assert server.log().endswith("stopped\n")


def test_running_and_queued_requests_finish_and_later_ones_are_refused(serve):
    pools = {"default": fixed_pool(1)}
    server = serve({"pools": pools, "jobs": {"gated": gated_job()}, "limits": NO_DEADLINE})
    client = server.connect()
    client.send("RUN gated", "ECHO queued")
    server.wait_for_pool(busy=1, queued=1)
    begin_stop(server)
    with pytest.raises(ConnectionRefusedError):
        server.connect()
    assert server.get("/healthz").status == 503
    client.send("ECHO late")
    open_gate(server)
    assert client.data() == b""
    assert codes(client, 2) == ["OK queued", "unavailable"]
    assert client.read() == b""
    assert server.wait() == 0


@pytest.mark.parametrize("timeout", [0, 200])
def test_the_deadline_interrupts_what_runs_and_refuses_what_waits(serve, timeout):
    server = serve({"pools": {"default": fixed_pool(2)}, "limits": {"stop_timeout_ms": timeout}})
    client = occupy(server, 2)
    client.send(FOREVER, "PING", "ECHO queued")
    server.wait_for_pool(queued=2)
    assert server.stop() == 0
    assert codes(client, 5) == ["interrupted"] * 2 + ["unavailable", "OK PONG", "unavailable"]
    assert client.read() == b""


def test_requests_that_were_read_beyond_the_pipeline_limit_are_answered_too(serve):
    limits = {"stop_timeout_ms": 100, "max_pipeline": 4}
    server = serve({"pools": {"default": fixed_pool(1)}, "limits": limits})
    client = server.connect()
    client.send(*[FOREVER] * 1000)
    server.wait_for_pool(busy=1, queued=3)
    metrics = server.get("/metrics").text
    bytes_read = re.search(r"^tidepool_received_bytes_total (\d+)", metrics, re.MULTILINE)
    assert server.stop() == 0
    first, *others = map(code, client.read().decode().splitlines())
    assert (first, set(others)) == ("interrupted", {"unavailable"})
    assert 4 < int(bytes_read[1]) // len(FOREVER + "\n") <= 1 + len(others) <= 1000


def test_a_draining_server_reports_it_and_still_serves(serve):
    server = serve({"limits": {"drain_ms": 600_000}})
    begin_stop(server, "draining")
    assert server.get("/healthz").status == 503
    assert server.connect("agent").line() == "drain"
    assert server.ask("ECHO new client") == "OK new client"


def test_the_stop_follows_the_drain(serve):
    assert serve({"limits": {"drain_ms": 200}}).stop() == 0


@pytest.mark.parametrize("protocol", ["work", "echo"])
def test_a_client_that_never_reads_cannot_hold_a_stop_past_its_deadline(serve, protocol):
    server = serve({"limits": {"stop_timeout_ms": 200}})
    flood(server.connect(protocol), b"ECHO " + b"x" * 60_000 + b"\n")
    assert server.stop() == 0


def test_a_client_that_keeps_sending_gets_an_unbroken_run_of_replies(serve):
    def write():
        with suppress(ConnectionError):
            for start in range(0, 300_000, 100):
                client.send(*(f"ECHO {number}" for number in range(start, start + 100)))
            client.half_close()

    server = serve({"limits": NO_DEADLINE})
    client = server.connect()
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(write)
        assert client.line() == "OK 0"
        server.signal(signal.SIGTERM)
        replies = ["OK 0", *map(code, client.read().decode().splitlines())]
        writing.result()
    served = len(replies) - replies.count("unavailable")
    assert replies[:served] == [f"OK {number}" for number in range(served)]
    assert server.wait() == 0


def test_the_port_is_free_at_once_after_a_stop(serve, server):
    assert server.connect().ask("PING") == "OK PONG"
    assert server.stop() == 0
    assert serve({"listeners": [listener("work", port=server.port())]}).ask("PING") == "OK PONG"
