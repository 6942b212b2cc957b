"""The far end of a probe: ranges of ports, `run --echo`, log_clients and udp-echo."""

import json
import random
import re
import signal
import socket
import time
from contextlib import suppress

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from serving import PATIENCE, Client, free_range, listener, tidepool, wait_until

pytest_plugins = ["wine"]


def udp_client(port, host="127.0.0.1", source=None):
    client = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    client.settimeout(PATIENCE)
    if source:
        client.bind(source)
    client.connect((host, port))
    return client


def echoes(client, data=b"hello"):
    client.send(data)
    return client.recv(1 << 16) == data


def has_nothing(client, server):
    """Replies on one port keep their order, so another client's shows that none is to come."""
    with udp_client(server.port("udp-echo"), source=("127.0.0.9", 0)) as later:
        assert echoes(later)
    client.setblocking(False)
    with suppress(BlockingIOError):
        client.recv(1)
        return False
    return True


def tcp_echoes(port):
    with Client(port) as client:
        return client.ask("hello") == "hello"


def test_a_range_is_one_line_and_a_reload_keeps_the_ports_that_stay(serve):
    first = free_range(8)
    ports = f"{first}-{first + 3},{first + 5}"
    server = serve({"listeners": [listener("echo", port=ports), listener("udp-echo", port=ports)]})
    for protocol in "echo", "udp-echo":
        assert f"listening: {protocol} 127.0.0.1:{ports}\n" in server.console().replace("\r", "")
        server.wait_for_log(f"listening for {protocol} on 127.0.0.1:{ports}\n")
    assert all(tcp_echoes(first + offset) for offset in (0, 1, 2, 3, 5))

    with Client(first + 2) as kept, udp_client(first + 3) as datagrams:
        assert echoes(datagrams)
        moved = f"{first + 2}-{first + 7}"
        server.write_config({"listeners": [listener(x, port=moved) for x in ("echo", "udp-echo")]})
        server.wait_for_log(f"listening for udp-echo on 127.0.0.1:{moved}")
        assert kept.ask("still") == "still" and echoes(datagrams) and tcp_echoes(first + 7)
    with pytest.raises(ConnectionRefusedError):
        Client(first)


@pytest.mark.parametrize("protocol", ["echo", "udp-echo"])
def test_a_port_that_cannot_be_bound_is_named(serve, protocol, command, tmp_path):
    first = free_range(3)
    serve({"listeners": [listener(protocol, port=first + 1)]})
    config = tmp_path / "tidepool.json"
    config.write_text(json.dumps({"listeners": [listener(protocol, port=f"{first}-{first + 2}")]}))
    started = command("run", "--config", config)
    assert started.returncode == 1 and f"cannot listen on 127.0.0.1:{first + 1}" in started.stderr


def test_run_echo_needs_no_file_skips_a_busy_port_and_names_clients(
    program, command, spawn, tmp_path
):
    first = free_range(4)
    ports = f"{first}-{first + 3}"
    folder, console = tmp_path / "empty", tmp_path / "console.txt"
    folder.mkdir()
    words, options = program
    with socket.create_server(("127.0.0.1", first + 1)), console.open("wb") as output:
        words = [*words, "run", "--echo", ports, "--address", "127.0.0.1"]
        server = spawn(words, cwd=folder, stdout=output, stderr=output, **options)

        def prints(text):
            return wait_until(lambda: text in console.read_text(), repr(text))

        prints(f"listening: echo 127.0.0.1:{first},{first + 2}-{first + 3}\n")
        prints(f"skipped: cannot listen on 127.0.0.1:{first + 1}")
    with Client(first + 3) as client, udp_client(first + 1) as datagrams:
        assert client.ask("hello") == "hello" and echoes(datagrams) and echoes(datagrams)
        prints(f"] echo client 127.0.0.1:{client.socket.getsockname()[1]} on 127.0.0.1:{first + 3}")
        prints(f"udp-echo client 127.0.0.1:{datagrams.getsockname()[1]} on 127.0.0.1:{first + 1}")

    again = command("run", "--echo", first, "--address", "127.0.0.1")
    assert again.returncode == 1 and "the port is in use" in again.stderr
    server.send_signal(signal.SIGINT)
    assert server.wait(PATIENCE) == 0 and not list(folder.iterdir())
    assert console.read_text().count("udp-echo client") == 1


@pytest.mark.parametrize(
    "words, reason",
    [
        ("--echo 7129-7100", "runs backwards"),
        ("--echo 1024-65535", "up to 10000 ports"),
        ("--echo 7100 --address server1", "numeric address"),
        ("--address localhost", "requires --echo"),
        ("--echo 7100 --config a.json", "excludes"),
    ],
)
def test_run_echo_refuses_bad_arguments(words, reason):
    refused = tidepool("run", *words.split())
    assert refused.returncode == 2 and reason in refused.stderr.decode()


@linux_only
def test_log_clients_is_off_by_default_and_bounded(serve):
    server = serve({"listeners": [listener("echo", log_clients=True), listener("work")]})
    assert server.ask("ECHO quiet") == "OK quiet"
    began = time.monotonic()
    assert all(tcp_echoes(server.port("echo")) for _ in range(600))
    allowed = 200 + 5 * (time.monotonic() - began) + 1
    server.stop()
    assert 200 <= len(re.findall(r"echo client 127\.0\.0\.1:", server.log())) <= allowed
    assert "work client" not in server.log()


def test_udp_echo_passes_through_the_pool(serve):
    server = serve({"listeners": [listener("udp-echo", address="localhost"), listener("http")]})
    sizes = (0, 1, 1472, 3000, 60_000)
    for host, port in zip(("127.0.0.1", "::1"), server.ports("udp-echo"), strict=True):
        with udp_client(port, host) as client:
            assert all(echoes(client, random.randbytes(size)) for size in sizes)
    server.wait_for_pool(completed=2 * len(sizes))
    assert server.stop() == 0 and "stop_timeout_ms" not in server.log()


def test_udp_echo_outlives_a_client_that_has_gone(serve):
    server = serve({"listeners": [listener("udp-echo")]})
    for _ in range(20):
        with udp_client(server.port("udp-echo")) as gone:
            gone.send(b"the reply meets a closed port")
    with udp_client(server.port("udp-echo")) as client:
        assert echoes(client)


@linux_only
def test_udp_replies_come_from_the_address_that_was_asked(serve):
    server = serve({"listeners": [listener("udp-echo", address="0.0.0.0", allow=["127.0.0.0/8"])]})
    with udp_client(server.port("udp-echo"), "127.0.0.5", ("127.0.0.1", 0)) as client:
        assert echoes(client)


@linux_only
def test_udp_echo_does_not_answer_what_could_be_a_weapon(serve):
    own = free_range(1)
    only_here = {"address": "0.0.0.0", "allow": ["127.0.0.0/24"]}
    server = serve(
        {"listeners": [listener("udp-echo", **only_here), listener("udp-echo", port=own)]}
    )
    port = server.port("udp-echo")
    for source in ("127.0.0.2", own), ("127.0.0.77", 11211), ("127.0.1.1", 0):
        with udp_client(port, source=source) as client:
            client.send(b"hello")
            assert has_nothing(client, server), source
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        client.sendto(b"hello", ("127.255.255.255", port))
        assert has_nothing(client, server)
    server.wait_for_log("did not echo a datagram from 127.0.0.2")


@linux_only
def test_one_source_cannot_have_more_than_its_rate(serve):
    server = serve({"listeners": [listener("udp-echo"), listener("http")]})
    began = time.monotonic()
    port = server.port("udp-echo")
    with udp_client(port) as greedy, udp_client(port, source=("127.0.0.9", 0)) as other:
        for _ in range(100):
            greedy.send(bytes(60_000))  # Each counts as 41.
            assert echoes(other)
    allowed = (500 + 1000 * (time.monotonic() - began)) / 41
    assert 12 <= server.pool()["completed"] - 100 <= allowed


def test_the_windows_service_shows_a_range_and_opens_udp(service):
    assert "UDP" not in service.do("firewall", "on")
    first = free_range(3)
    ports = f"{first}-{first + 2}"
    service.write_config({"listeners": [listener("udp-echo", port=ports)]})
    service.do("reload")
    assert f"listening: udp-echo 127.0.0.1:{ports}\n" in service.do("status")
    assert "for TCP and UDP" in service.do("firewall", "on")
    with udp_client(first + 2) as client:
        assert echoes(client)
        service.do("pause")
        client.send(b"while paused")
        service.do("resume")
        assert echoes(client)
