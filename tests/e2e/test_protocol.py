"""The echo and work protocols, byte for byte."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from platforms import platform, serve_on_platform  # noqa: F401
from probes import (
    FOREVER,
    code,
    codes,
    flood,
    framed,
    gated_job,
    has_input,
    occupy,
    open_gate,
    wait_for_connections,
)
from serving import Client, fixed_pool, listener, wait_until

pytest_plugins = ["wine"]

BOM = b"\xef\xbb\xbf"


def exchange(server, request, protocol="work"):
    """All that the server sends for this input, which is read while it is written."""

    def write():
        client.write(request)
        client.half_close()

    client = server.connect(protocol)
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(write)
        received = client.read()
        writing.result()
    return received


def test_echo_returns_every_byte_in_order_by_way_of_the_pool(server):
    data = random.Random(1).randbytes(8 << 20)
    assert exchange(server, data, "echo") == data
    assert server.pool()["completed"] > 0


def test_echo_stops_reading_from_a_client_that_does_not_read(server):
    block = random.Random(2).randbytes(65521)
    client = server.connect("echo")
    sent = flood(client, block)
    client.half_close()
    assert client.read() == (block * (sent // len(block) + 1))[:sent]


def test_echo_neither_drops_nor_expires_when_the_queue_is_full(serve):
    server = serve({"pools": {"default": fixed_pool(1, max_queue=2, max_wait_ms=200)}})
    occupant = occupy(server)
    expiring = server.connect()
    expiring.send("ECHO late")
    server.wait_for_pool(queued=1)
    clients = [server.connect("echo") for _ in range(8)]
    for number, client in enumerate(clients):
        client.write(b"client %d" % number)
    assert code(expiring.line()) == "timeout"
    wait_until(lambda: code(expiring.ask("ECHO later")) in ("busy", "timeout"))
    assert not any(map(has_input, clients))

    occupant.reset()
    for number, client in enumerate(clients):
        client.half_close()
        assert client.read() == b"client %d" % number


@pytest.mark.parametrize(
    "request_bytes, reply",
    [
        (b"ECHO hello\n", b"OK hello\n"),
        (b"eChO Hello\n", b"OK Hello\n"),
        (b"ECHO\n", b"OK\n"),
        (b"ECHO  two  blanks \t\n", b"OK  two  blanks \t\n"),
        (b"\n\r\n \t\nPING\n\n", b"OK PONG\n"),
        (b" \t ECHO a\n", b"OK a\n"),
        (BOM + b"PING\r\n", b"OK PONG\r\n"),
        (b"ECHO " + BOM + b"\n", b"OK " + BOM + b"\n"),
        (b"ECHO a\nECHO last", b"OK a\nOK last\n"),
        (b"ECHO a\r\nECHO b\nPING\r\n", b"OK a\r\nOK b\nOK PONG\r\n"),
        (b"ECHO a\r\0PING\r\0", b"OK a\r\nOK PONG\r\n"),
        (b"ECHO a\rb\n", b"OK a\rb\n"),
        (b"DATA 6\nECHO a\n", b"OK a\n"),
        (b"data 4\nping", b"OK PONG\n"),
        (b"DATA 8\nECHO a\nb\n", b"DATA 3\na\nb\n"),
        (b"DATA 8\r\nECHO a\nb\r\n", b"DATA 3\r\na\nb\r\n"),
        (framed(b"ECHO " + bytes(range(256))), framed(bytes(range(256)))),
        (b"SLEEP 0\nsleep 3\nLOCK 2\n", b"OK 0\nOK 3\nOK 2\n"),
        (b"QUIT\nPING\n", b"OK bye\n"),
        (b"", b""),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_framing(server, request_bytes, reply):
    assert exchange(server, request_bytes) == reply


@pytest.mark.parametrize("loops", [0, 1, 2, 1000, 65536, 65537])
def test_work_computes_the_stated_sequence(server, loops):
    x = 1
    for _ in range(loops):
        x = (x * 6364136223846793005 + 1442695040888963407) % 2**64
        x ^= x >> 33
    assert server.ask(f"WORK {loops}") == f"OK {x}"


def test_an_error_has_a_code_and_leaves_the_connection_usable(server):
    client = server.connect()
    for request in ("NOPE", "ECHOO a", "é"):
        assert code(client.ask(request)) == "unknown_command"
    for verb in ("WORK", "SLEEP", "LOCK", "DATA"):
        for argument in ("", " x", " -1", " 1.5", " 1 2", " 18446744073709551616"):
            assert code(client.ask(verb + argument)) == "bad_request", verb + argument
    assert code(client.ask("RUN missing")) == "bad_request"
    assert code(client.ask("DATA 4\nPING and more")) == "bad_request"
    assert client.ask("NOPE\r").endswith("\r")
    assert client.ask("ECHO still here") == "OK still here"


def test_a_frame_cut_short_is_refused_and_not_run(server):
    assert code(exchange(server, b"DATA 20\nECHO half").decode()) == "bad_request"
    assert server.pool()["completed"] == 0


def test_pipelined_requests_run_at_once_and_are_answered_in_order(serve):
    server = serve({"jobs": {"gated": gated_job()}, "pools": {"default": fixed_pool(4)}})
    client = server.connect()
    client.send("RUN gated", "ECHO second", "PING", "NOPE", "ECHO fifth")
    server.wait_for_pool(completed=2, busy=1)
    assert not has_input(client)
    open_gate(server)
    assert client.data() == b""
    assert codes(client, 4) == ["OK second", "OK PONG", "unknown_command", "OK fifth"]


def test_a_pipeline_deeper_than_the_limit_waits_and_loses_nothing(serve):
    server = serve({"limits": {"max_pipeline": 4}, "pools": {"default": {"max_queue": 4}}})
    requests = b"".join(b"ECHO %d\n" % number for number in range(5000))
    assert exchange(server, requests) == requests.replace(b"ECHO", b"OK")


def test_a_deep_pipeline_does_not_starve_another_client(serve):
    server = serve({"pools": {"default": fixed_pool(1)}})
    server.connect().send(*["SLEEP 100"] * 200)
    wait_until(lambda: server.pool()["queued"] > 100)
    assert server.ask("ECHO my turn") == "OK my turn"
    assert server.pool()["queued"] > 100


def test_lock_lets_one_request_through_at_a_time(serve):
    server = serve({"pools": {"default": fixed_pool(3)}})
    holder, waiter = server.connect(), server.connect()
    holder.send("LOCK 600000")
    server.wait_for_pool(busy=1)
    waiter.send("LOCK 0")
    server.wait_for_pool(busy=2)
    assert server.ask("SLEEP 50") == "OK 50"
    assert not has_input(waiter)
    holder.reset()
    assert waiter.line() == "OK 0"


def test_a_full_queue_is_busy(serve):
    server = serve({"pools": {"default": fixed_pool(1, max_queue=1)}})
    occupant, queued = occupy(server), server.connect()
    queued.send("ECHO queued")
    server.wait_for_pool(queued=1)
    assert code(server.ask("ECHO no room")) == "busy"
    occupant.reset()
    assert queued.line() == "OK queued"
    assert server.pool()["refused"] == 1


def test_a_request_expires_while_every_worker_is_stuck(serve):
    server = serve({"pools": {"default": fixed_pool(1, max_wait_ms=300)}})
    occupy(server)
    assert code(server.ask("ECHO too late")) == "timeout"


@pytest.mark.parametrize("endless", [FOREVER, "LOCK 600000", f"WORK {2**64 - 1}"])
def test_a_request_past_max_run_ms_is_interrupted(serve, endless):
    server = serve({"pools": {"default": fixed_pool(1, max_run_ms=300)}})
    client = server.connect()
    client.send(endless, "ECHO next")
    assert codes(client, 2) == ["interrupted", "OK next"]


def test_the_size_limit_is_exact(serve):
    client = serve({"limits": {"max_request_bytes": 100}}).connect()
    longest = b"ECHO " + b"x" * 95
    for wrap in (lambda text: text + b"\n", lambda text: text + b"\r\n", framed):
        client.write(wrap(longest) + wrap(longest + b"x"))
        assert client.line().strip() == "OK " + "x" * 95
        assert code(client.line()) == "too_long"


@pytest.mark.parametrize(
    "start, rest",
    [(b"ECHO " + b"x" * 96, b"x PING\n"), (b"DATA 500\n", b"PING\n" * 100 + b"\n")],
    ids=["line", "frame"],
)
def test_too_long_comes_as_the_limit_is_crossed_and_the_rest_is_skipped(serve, start, rest):
    client = serve({"limits": {"max_request_bytes": 100}}).connect()
    client.write(start)
    assert code(client.line()) == "too_long"
    client.write(rest)
    assert client.ask("ECHO next") == "OK next"


def test_quit_waits_for_earlier_replies(server):
    client = server.connect()
    client.send("SLEEP 100", "QUIT", *["ECHO never"] * 10_000)
    assert client.read() == b"OK 100\nOK bye\n"
    assert server.pool()["completed"] == 1


def test_every_reply_is_delivered_after_a_half_close(server):
    assert exchange(server, b"SLEEP 400\n" + b"ECHO a\n" * 1000) == b"OK 400\n" + b"OK a\n" * 1000


@pytest.mark.parametrize("depth, half_close", [(5, False), (5, True), (1000, False)])
def test_a_reset_cancels_that_clients_work_alone(serve, depth, half_close):
    server = serve({"pools": {"default": fixed_pool(3)}})
    bystander, client = occupy(server), server.connect()
    client.send(*[FOREVER] * depth)
    if half_close:
        client.half_close()
    server.wait_for_pool(busy=3)
    client.reset()
    server.wait_for_pool(busy=1, queued=0)
    assert not has_input(bystander)


@pytest.mark.parametrize("protocol", ["work", "echo"])
def test_a_connection_over_the_limit_is_told_so_and_closed(serve, protocol):
    server = serve({"limits": {"max_connections": 2}})
    first, second = server.connect(), server.connect()
    wait_for_connections(server, 2)
    extra = server.connect(protocol)
    extra.send("PING")
    assert code(extra.line()) == "busy"
    assert extra.read() == b""
    assert second.ask("PING") == "OK PONG"
    first.close()
    wait_for_connections(server, 1)
    assert server.ask("PING") == "OK PONG"


def test_an_idle_connection_is_closed_but_not_one_that_awaits_a_reply(serve):
    server = serve({"limits": {"idle_timeout_ms": 500}})
    idle, waiting = server.connect(), server.connect()
    assert waiting.ask("SLEEP 1000") == "OK 1000"
    assert idle.read() == b""


def test_the_server_describes_itself_while_every_worker_is_stuck(serve):
    server = serve({"pools": {"default": fixed_pool(1)}})
    assert server.ask("SLEEP 20") == "OK 20"
    occupy(server).send("ECHO queued")
    server.wait_for_pool(queued=1)
    wait_for_connections(server, 1)
    client = server.connect()
    assert client.ask("PING") == "OK PONG"

    stats = client.ask_json("STATS")
    assert stats["connections"] == 2
    pool = stats["pools"]["default"]
    assert dict(workers=1, busy=1, queued=1, completed=1, refused=0).items() <= pool.items()
    assert pool["wait_ms"]["p50"] <= pool["wait_ms"]["p99"]
    assert 15 <= pool["run_ms"]["p50"] <= pool["run_ms"]["p99"]

    assert client.ask_json("WHO") == {
        "host": socket.gethostname(),
        "client": "%s:%d" % client.socket.getsockname(),
        "server": server.address(),
    }
    listed = [entry.split()[0] for entry in client.ask("HELP")[3:].split(",")]
    assert sorted(listed) == "AUTH ECHO HELP LOCK PING QUIT RUN SLEEP STATS WHO WORK".split()


def test_a_route_keeps_slow_requests_out_of_the_default_pool(serve):
    pools = {"default": fixed_pool(1), "slow": fixed_pool(1)}
    server = serve({"pools": pools, "routes": {"SLEEP": "slow"}})
    occupy(server, pool="slow")
    assert server.ask("ECHO quick") == "OK quick"


def test_localhost_is_both_loopback_addresses(serve):
    server = serve({"listeners": [listener("work", address="localhost")]})
    for host in ("127.0.0.1", "::1"):
        with Client(server.port(), host) as client:
            assert host in client.ask_json("WHO")["client"]
