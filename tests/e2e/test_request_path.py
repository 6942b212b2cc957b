"""What the path of a request promises under strain, where it takes real sockets and threads."""

import os
import random
import re
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import code, codes, gated_job, of_each_thread, open_gate, wait_for_connections
from serving import fixed_pool, wait_until

pytest_plugins = ["wine"]

MIB = 1 << 20
SEVERAL_THREADS = {"limits": {"io_threads": 3}}


def resident_bytes(server):
    return int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * resource.getpagesize()


def io_threads(server):
    return of_each_thread(server, "comm").count("io\n")


def outcomes(server):
    pattern = r'^tidepool_pool_requests_total\{pool="default",outcome="(\w+)"\} (\d+)$'
    found = re.findall(pattern, server.get("/metrics").text, re.MULTILINE)
    return {outcome: int(count) for outcome, count in found if count != "0"}


def test_a_request_behind_a_slow_one_and_a_large_reply_is_answered(serve):
    config = {"pools": {"default": fixed_pool(2)}, "limits": {"max_request_bytes": 4 * MIB}}
    server = serve({**config, "jobs": {"slow": gated_job()}})
    client = server.connect()
    client.send("RUN slow", "ECHO " + "x" * 2 * MIB)
    wait_until(lambda: server.pool()["completed"] == 1, "the large reply")
    client.send("ECHO third")
    open_gate(server)
    client.data()
    assert len(client.line()) == 3 + 2 * MIB
    assert client.line() == "OK third"
    server.wait_for_pool(completed=3)  # A job answers before its pool counts it.
    assert outcomes(server) == {"ok": 3}


def test_puttys_telnet_options_do_not_spoil_the_first_request(server):
    client = server.connect()
    client.write(b"".join(b"\xff\xfb" + bytes([option]) for option in (31, 32, 24, 39)))
    client.write(b"\xff\xfd\x01\xff\xfb\x03\xff\xfd\x03ECHO first\r\n")
    assert client.line() == "OK first\r"


def test_max_concurrent_holds_when_a_reload_moves_the_job(serve):
    def config(pool):
        job = gated_job(max_concurrent=1, pool=pool)
        return {"pools": {"old": {}, "new": {}}, "jobs": {"one": job}}

    server = serve(config("old"))
    first, second = server.connect(), server.connect()
    first.send("RUN one")
    server.wait_for_pool("old", busy=1)
    server.write_config(config("new"))
    server.wait_for_log("reloaded")
    second.send("RUN one")
    server.wait_for_pool("new", queued=1, busy=0)
    open_gate(server)
    assert first.data() == second.data()


def test_a_client_that_sends_before_each_read_loses_no_reply_to_a_stop(server):
    text = "y" * 100_000
    client = server.connect()
    client.send(*[f"ECHO {text}"] * 8)
    wait_until(lambda: server.pool()["completed"] == 8, "the work to be done")
    server.signal(signal.SIGTERM)
    server.wait_for_log("stopping")
    for _ in range(8):
        client.send("ECHO more")
        assert client.line() == f"OK {text}"
    client.close()
    assert server.wait() == 0


@linux_only
@pytest.mark.not_sanitized("a sanitizer keeps what is freed")
def test_memory_goes_back_to_the_system_after_a_burst(serve):
    server = serve({"jobs": {"slow": gated_job()}})
    at_rest = resident_bytes(server)
    clients = [server.connect() for _ in range(150)]
    for client in clients:
        client.send("RUN slow", *["ECHO " + "z" * 50_000] * 12)
    wait_until(lambda: resident_bytes(server) > at_rest + 80 * MIB, "the replies to pile up")
    for client in clients:
        client.reset()
    wait_until(lambda: resident_bytes(server) < at_rest + 24 * MIB, "the memory to be returned")


@linux_only
@pytest.mark.not_sanitized("a sanitizer reserves terabytes of addresses")
def test_under_a_cap_on_addresses_it_refuses_and_goes_on(serve):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (700 * MIB, 700 * MIB))

    server = serve({"pools": {"default": fixed_pool(2, max_workers=2000)}}, preexec_fn=cap)
    sleepers = [server.connect() for _ in range(8)]
    for client in sleepers:
        client.send(*["SLEEP 600000"] * 250)
    server.wait_for_log("going on with fewer workers")
    senders = [server.connect() for _ in range(40)]
    for client in senders:
        client.send("ECHO " + "x" * 1_000_000)
    for client in sleepers:
        client.reset()
    assert {code(client.line())[:4] for client in senders} <= {"OK x", "busy"}
    wait_until(lambda: server.ask("ECHO well") == "OK well", "the server to serve again")


def test_several_io_threads_keep_each_clients_order_and_the_counts(serve):
    server = serve(SEVERAL_THREADS)

    def talk(seed):
        chance, client = random.Random(seed), server.connect()
        for _ in range(10):
            texts = [str(chance.random()) for _ in range(50)]
            client.send("SLEEP 1", *(f"ECHO {text}" for text in texts))
            assert codes(client, 51) == ["OK 1", *(f"OK {text}" for text in texts)]
        client.close()

    with ThreadPoolExecutor(9) as threads:
        list(threads.map(talk, range(9)))
    wait_for_connections(server, 0)
    assert outcomes(server) == {"ok": 9 * 10 * 51}
    assert server.stats()["buffered_bytes"] == 0
    assert server.stop() == 0


def test_max_connections_counts_those_of_every_io_thread(serve):
    server = serve({"limits": {"io_threads": 3, "max_connections": 4}})
    assert [server.connect().ask("PING") for _ in range(4)] == ["OK PONG"] * 4
    assert code(server.connect().line()) == "busy"


@linux_only
def test_a_reload_changes_the_io_threads_and_keeps_every_connection(serve):
    server = serve()
    assert io_threads(server) == max(1, min(len(os.sched_getaffinity(0)) // 4, 8))
    clients = [server.connect()]
    for count, reloads in ((12, 1), (1, 2)):
        server.write_config({"limits": {"io_threads": count}})
        wait_until(lambda: server.log().count("reloaded") == reloads, "the reload")
        clients += [server.connect() for _ in range(12)]
        assert {client.ask("ECHO here") for client in clients} == {"OK here"}
        assert io_threads(server) == 12
    assert server.stop() == 0
