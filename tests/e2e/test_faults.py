"""Faults that have hurt other servers. After each, other clients must still be served."""

import json
import os
import resource
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import (
    code,
    codes,
    cpu_seconds,
    descriptors,
    flood,
    framed,
    occupy,
    wait_for_connections,
)
from serving import TIDEPOOL, Client, Server, fixed_pool, listener, tidepool, wait_until

pytest_plugins = ["wine"]

MIB = 1 << 20
LARGE_ECHO = b"ECHO " + b"x" * 60_000 + b"\n"


def buffered(server):
    return server.stats()["buffered_bytes"]


def assert_recovers(server):
    wait_for_connections(server, 0)
    server.wait_for_pool(busy=0, queued=0)
    assert buffered(server) == 0
    assert server.ask("ECHO well") == "OK well"


@pytest.mark.parametrize(
    "protocol, block",
    [("work", LARGE_ECHO), ("work", b"HELP\n" * 10_000), ("echo", LARGE_ECHO)],
    ids=["large requests", "small requests with large replies", "echo"],
)
def test_a_client_that_never_reads_holds_little_memory_and_no_worker(serve, protocol, block):
    server = serve({"pools": {"default": fixed_pool(1)}})
    client = server.connect(protocol)
    flood(client, block)
    assert buffered(server) < 8 * MIB
    assert server.ask("ECHO other") == "OK other"
    client.reset()
    assert_recovers(server)


def test_a_client_that_reads_late_gets_every_reply(server):
    client = server.connect()
    whole, part = divmod(flood(client, LARGE_ECHO), len(LARGE_ECHO))
    for _ in range(whole):
        assert client.line() == "OK " + "x" * 60_000
    client.write(LARGE_ECHO[part:] + b"QUIT\n")
    assert client.read() == b"OK" + LARGE_ECHO[4:] + b"OK bye\n"


def test_stalled_senders_cannot_exceed_max_buffered_bytes(serve):
    server = serve({"limits": {"max_buffered_bytes": 4 * MIB}})
    clients = [server.connect() for _ in range(40)]
    for client in clients:
        client.write(b"ECHO " + b"x" * (MIB // 2))
        assert buffered(server) < 5 * MIB
    server.wait_for_log("max_buffered_bytes")
    assert server.ask("ECHO small") == "OK small"
    request = "ECHO " + "y" * (MIB // 2)
    wait_until(lambda: server.ask(request) == "OK" + request[4:], "room for a large request")
    for client in clients:
        client.reset()
    assert_recovers(server)


def test_stalled_readers_are_closed_at_max_buffered_bytes(serve):
    def flood_until_closed(client):
        with suppress(ConnectionError):
            flood(client, b"ECHO " + b"x" * (MIB // 2) + b"\n")

    server = serve({"limits": {"max_buffered_bytes": 2 * MIB}})
    for _ in range(8):
        flood_until_closed(server.connect())
        assert buffered(server) < 3 * MIB
    server.wait_for_log("which is stalled")
    assert server.ask("ECHO small") == "OK small"


def test_clients_that_together_exceed_max_buffered_bytes_all_finish(serve):
    def send_until_served(letter):
        text = letter * (MIB - 10)
        with Client(server.port()) as client:
            wait_until(lambda: is_served(client, text), "a reply other than busy")

    def is_served(client, text):
        reply = client.ask("ECHO " + text)
        assert code(reply) in ("busy", "OK " + text)
        return reply.startswith("OK")

    server = serve({"limits": {"max_buffered_bytes": 3 * MIB}})
    with ThreadPoolExecutor(20) as threads:
        list(threads.map(send_until_served, "abcdefghijklmnopqrst"))
    assert_recovers(server)


def test_a_storm_of_resets_leaves_nothing_behind(server):
    before = descriptors(server)
    log_lines = server.log().count("\n")
    openings = [b"", b"ECH", b"ECHO a\n", b"SLEEP 600000\n", b"GET / HTTP/1.1\r\n"]
    ports = [server.port(protocol) for protocol in ("work", "echo", "http", "agent")]
    for number in range(2000):
        client = Client(ports[number % len(ports)])
        client.write(openings[number % len(openings)])
        client.reset()
    assert server.ask("PING") == "OK PONG"
    assert_recovers(server)
    wait_until(lambda: descriptors(server) <= before, "descriptors to be closed")
    assert server.log().count("\n") < log_lines + 50


@linux_only
def test_the_soft_descriptor_limit_is_raised(serve):
    server = serve(command=["prlimit", "--nofile=64:900", TIDEPOOL])
    assert resource.prlimit(server.pid, resource.RLIMIT_NOFILE) == (900, 900)


@linux_only
def test_running_out_of_descriptors_neither_spins_nor_lasts(serve):
    server = serve(command=["prlimit", "--nofile=48", TIDEPOOL])
    early = server.connect()
    assert early.ask("ECHO early") == "OK early"
    crowd = [server.connect() for _ in range(80)]
    crowd[-1].send("ECHO last")
    server.wait_for_log("Too many open files")

    before = cpu_seconds(server)
    assert early.ask("SLEEP 1000") == "OK 1000"
    assert cpu_seconds(server) - before < 0.3
    assert server.log().count("cannot accept") <= 2

    for client in crowd[:-1]:
        client.close()
    assert crowd[-1].line() == "OK last"
    assert server.ask("ECHO new") == "OK new"


@pytest.mark.parametrize("ending", [Client.reset, Client.close])
@pytest.mark.parametrize("part", [b"ECHO hal", b"DATA 1000\nECHO hal", b"SLEEP 50\n" * 20])
def test_a_client_may_vanish_in_the_middle_of_a_request(server, part, ending):
    client = server.connect()
    assert client.ask("PING") == "OK PONG"
    client.write(part)
    ending(client)
    assert_recovers(server)


def test_keepalive_watches_for_a_client_that_vanishes_silently(serve):
    def has_keepalive_timer(server):
        client = server.connect()
        assert client.ask("PING") == "OK PONG"
        ends = [f"0100007F:{port:04X}" for port in (server.port(), client.socket.getsockname()[1])]

        def timer():
            rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
            kinds = [row[5][:2] for row in rows if row[1:3] == ends]
            return kinds != ["01"] and kinds  # Retransmission hides it until the reply's ACK.

        return wait_until(timer) == ["02"]

    assert has_keepalive_timer(serve())
    assert not has_keepalive_timer(serve({"limits": {"keepalive_ms": 0}}))


def test_the_sender_of_an_endless_line_gets_its_error(server):
    client = server.connect()
    for _ in range(64):
        client.write(b"x" * MIB)
    assert buffered(server) < MIB
    client.half_close()
    assert code(client.line()) == "too_long"
    assert client.read() == b""


def test_requests_may_arrive_one_byte_at_a_time(server):
    client = server.connect()
    for byte in b"\xef\xbb\xbfECHO a\r\n\r\n" + framed(b"ECHO b\nc", b"\r\n") + b"PING\r\0QUIT\n":
        client.write(bytes([byte]))
        assert server.ask("PING") == "OK PONG"  # So that each byte is a read of its own.
    assert client.read() == b"OK a\r\nDATA 3\r\nb\nc\r\nOK PONG\r\nOK bye\n"


def test_nul_and_invalid_utf8_are_only_bytes(serve):
    server = serve({"log": {"level": "debug"}})
    client = server.connect()
    junk = b"\0a\0\xff\xfe\xc3\x28\xed\xa0\x80\x1b[2J"
    client.write(b"ECHO " + junk + b"\n")
    assert client.read(len(junk) + 4) == b"OK " + junk + b"\n"
    for start in (b"", b"PING", b"RUN ", b"WORK 1", b"DATA "):
        client.write(start + junk + b"\n")
        reply = client.line()
        assert code(reply) in ("unknown_command", "bad_request") and reply.isprintable()
    assert server.stop() == 0
    assert b"\0" not in (server.folder / "logs/tidepool.log").read_bytes()


@linux_only
def test_a_second_instance_on_the_same_port_fails_and_names_it(server, tmp_path):
    config = tmp_path / "second.json"
    config.write_text(json.dumps({"listeners": [listener("work", port=server.port())]}))
    second = tidepool("run", "--config", config)
    assert second.returncode == 1
    assert server.address() in second.stderr.decode() and b"in use" in second.stderr
    assert server.ask("PING") == "OK PONG"


@pytest.fixture
def unprivileged_server():
    """Root is exempt from the limit on threads, so under root this one runs as nobody."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        account = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
        server = Server(folder, command=[shutil.copy(TIDEPOOL, folder)], **account)
        server.account = account
        yield server
        server.kill()


def test_threads_that_cannot_be_created_are_logged_and_made_up_for_later(
    unprivileged_server, spawn
):
    def limit_threads(most):
        command = ["prlimit", f"--pid={server.pid}", f"--nproc={most}:"]
        assert spawn(command, **server.account).wait() == 0

    server = unprivileged_server
    occupy(server, 2).reset()
    limit_threads(1)
    client = server.connect()

    def has_tried_to_grow():
        client.send(*["SLEEP 20"] * 50)
        assert codes(client, 50) == ["OK 20"] * 50
        return "going on with fewer workers" in server.log()

    wait_until(has_tried_to_grow, "the failure in the log")

    limit_threads(resource.getrlimit(resource.RLIMIT_NPROC)[0])
    occupy(server, 20).reset()
    assert server.stop() == 0
