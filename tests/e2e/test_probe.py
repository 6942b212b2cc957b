"""`tidepool probe` against our echo, socat's, and paths that go wrong in each way."""

import json
import signal
import socket
import subprocess
import threading
import time

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from server_process import reset
from serving import PATIENCE, free_port, listener, tidepool, wait_until

pytest_plugins = ["wine"]


@pytest.fixture
def far_end(serve):
    return serve({"listeners": [listener(name) for name in ("echo", "udp-echo", "work", "http")]})


@pytest.fixture
def probe(command):
    """The reports by port, having checked the exit code against them."""

    def run(ports, *options, host="127.0.0.1"):
        result = command("probe", host, ",".join(map(str, ports)), "--json", *options)
        reports = {report["port"]: report for report in json.loads(result.stdout)}
        assert list(reports) == sorted(ports)
        assert result.returncode == any(one["result"] != "ok" for one in reports.values())
        return reports

    return run


def flip(data):
    return data[:-2] + bytes([data[-2] ^ 1]) + data[-1:]


def test_each_kind_of_port(far_end, probe, relays):
    echo = far_end.port("echo")
    expected = {
        echo: "ok",
        relays.closed(): "refused",
        relays.silent(): "timeout",
        relays.tcp(echo, flip): "corrupt",
        relays.tcp(echo, lambda data: data[1:]): "corrupt",
        relays.server(lambda client: client.sendall(b"SSH-2.0-\x1b[31m\r\n")): "not_echo",
        relays.server(lambda client: (client.recv(99), reset(client))): "not_echo",
        far_end.port("work"): "not_echo",
        far_end.port("http"): "not_echo",
    }
    reports = probe(expected)
    assert {port: report["result"] for port, report in reports.items()} == expected
    assert reports[echo]["sent"] == reports[echo]["received"] == 1
    assert any('answers: "SSH-2.0-.[31m"' in one.get("meaning", "") for one in reports.values())


@linux_only
def test_equal_neighbours_share_a_line(serve, command):
    server = serve({"listeners": [listener("echo") for _ in range(3)]})
    ports = sorted(server.ports("echo"))
    result = command("probe", "localhost", ",".join(map(str, [1, 2, *ports])))
    heading, refused, ok = result.stdout.splitlines()
    assert heading == "probing localhost (127.0.0.1) over TCP"
    assert refused.split()[:4] == ["1-2", "refused", "nothing", "listens"]
    assert ok.startswith(str(ports[0])) and f"{ports[-1]}  ok " in ok
    assert result.returncode == 1 and "2 of 5" in result.stderr


def test_ipv6(serve, probe):
    server = serve({"listeners": [listener(name, address="::1") for name in ("echo", "udp-echo")]})
    for port, options in (server.port("echo"), []), (server.port("udp-echo"), ["--udp"]):
        assert probe([port], *options, host="[::1]")[port]["result"] == "ok"


@linux_only
def test_socat_is_an_echo_server_too(probe, spawn):
    port = free_port()
    # With larger blocks, socat can wait for ever to write to its own pipe.
    spawn(["socat", "-b4096", f"TCP4-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr", "PIPE"])
    spawn(["socat", "-T1", f"UDP4-RECVFROM:{port},bind=127.0.0.1,fork", "PIPE"])
    for options in [], ["--udp"]:
        wait_until(lambda: probe([port], *options)[port]["result"] == "ok", "socat to echo")
    assert probe([port], "--count", 20)[port]["received"] == 20
    assert probe([port], "--throughput", "--seconds", 0.2)[port]["mbit_per_s"] > 0


@linux_only
def test_round_trips_show_a_delay_and_a_break(far_end, probe, relays):
    delays = iter([0.2] + [0.02] * 9)
    slow = relays.tcp(far_end.port("echo"), lambda data: time.sleep(next(delays)) or data)

    def echo_once(client):
        client.sendall(client.recv(99))
        client.recv(99)
        reset(client)

    broken = relays.server(echo_once)
    reports = probe([slow, broken], "--count", 10)
    times = reports[slow]["rtt_ms"]
    assert 20 <= times["min"] <= times["p50"] < times["p99"] <= times["max"] and times["max"] >= 200
    assert reports[slow]["received"] == 10
    assert (reports[broken]["received"], reports[broken]["result"]) == (1, "refused")


def test_udp_loss_duplicates_reordering_and_damage(far_end, probe, relays):
    echo, held = far_end.port("udp-echo"), []

    def swap(number, data):
        held.insert(0, data)
        return [] if number % 10 == 3 else [held.pop(0) for _ in list(held)]

    expected = {
        relays.udp(echo, lambda n, data: [data] * (n % 10 != 3)): ("ok", 36, 0, 0),
        relays.udp(echo, lambda n, data: [data] * (1 + (n % 10 == 3))): ("ok", 40, 4, 0),
        relays.udp(echo, swap): ("ok", 40, 0, 4),
        relays.udp(echo, lambda n, data: [flip(data) if n == 0 else data]): ("corrupt", 39, 0, 0),
        relays.udp(echo, lambda n, data: []): ("timeout", 0, 0, 0),
        relays.udp(echo, lambda n, data: [b"what?"]): ("not_echo", 0, 0, 0),
        free_port(): ("refused", 0, 0, 0),
    }
    for port, report in probe(expected, "--udp", "--count", 40).items():
        fields = ("result", "received", "duplicates", "reordered")
        assert tuple(report[field] for field in fields) == expected[port]


@linux_only
def test_one_lost_datagram_does_not_close_a_port(far_end, probe, relays):
    port = relays.udp(far_end.port("udp-echo"), lambda number, data: [data] * number)
    assert probe([port], "--udp")[port]["result"] == "ok"


@linux_only
def test_it_stays_under_the_servers_udp_rate(serve, probe):
    server = serve({"listeners": [listener("udp-echo") for _ in range(10)]})
    reports = probe(server.ports("udp-echo"), "--udp", "--count", 150)
    assert [report["received"] for report in reports.values()] == [150] * 10


@pytest.mark.parametrize("protocol", ["echo", "udp-echo"])
def test_watching_reports_each_outage_until_ctrl_c(
    far_end, program, spawn, relays, protocol, tmp_path
):
    is_up = threading.Event()
    is_up.set()
    if protocol == "echo":
        port = relays.tcp(far_end.port(protocol), lambda data: data * is_up.is_set())
    else:
        port = relays.udp(far_end.port(protocol), lambda _, data: [data] * is_up.is_set())
    words = f"probe 127.0.0.1 {port} --count 0 --interval-ms 50 --timeout-ms 1000 --json".split()
    words += ["--udp"] * (protocol == "udp-echo")
    news = tmp_path / "news.txt"
    with news.open("wb") as file:
        watcher = spawn([*program[0], *words], stdout=subprocess.PIPE, stderr=file, **program[1])

    def has_said(text):
        return wait_until(lambda: text in news.read_text(), repr(text))

    has_said(f"{port}  up\n")
    is_up.clear()
    has_said(f"{port}  down, timeout")
    is_up.set()
    has_said("up, after an outage of")
    watcher.send_signal(signal.SIGINT)
    [report] = json.loads(watcher.communicate(timeout=PATIENCE)[0])
    assert report["result"] == "ok" and watcher.returncode == 0
    assert (
        report["outages"][0]["seconds"] >= 1 and report["outages"][0]["began"] in news.read_text()
    )


def test_throughput_checks_every_byte(far_end, probe, relays):
    echo = far_end.port("echo")
    expected = {
        echo: "ok",
        relays.tcp(echo, lambda data: flip(data) if len(data) > 64 else data): "corrupt",
        relays.tcp(echo, lambda data: data * (data[:8] == b"tidepool")): "timeout",
    }
    reports = probe(expected, "--throughput", "--seconds", 0.3, "--timeout-ms", 2000)
    assert {port: report["result"] for port, report in reports.items()} == expected
    assert [port for port in reports if reports[port]["mbit_per_s"]] == [echo]


@linux_only
def test_throughput_is_what_the_path_carries(far_end, probe, relays):
    carried = []
    port = relays.tcp(far_end.port("echo"), lambda data: carried.append(len(data)) or data)
    began = time.monotonic()
    rate = probe([port], "--throughput", "--seconds", 0.5)[port]["mbit_per_s"]
    assert 0.45 <= sum(carried) * 8e-6 / rate <= time.monotonic() - began


def test_idle_finds_the_silence_that_is_too_long(far_end, probe, relays):
    echo = far_end.port("echo")
    expected = {
        echo: None,
        relays.tcp(echo, idle=1.5): "reset",
        relays.tcp(echo, idle=1.5, on_idle=lambda client: None): "silent",
        relays.tcp(
            echo, idle=1.5, on_idle=lambda client: client.shutdown(socket.SHUT_WR)
        ): "closed",
    }
    reports = probe(expected, "--idle", 3)
    assert {port: report["idle_loss"] for port, report in reports.items()} == expected
    assert reports.pop(echo)["idle_survived_s"] == 3
    for report in reports.values():
        assert 0 < report["idle_survived_s"] < 3 and report["idle_lost_s"] > 0


@pytest.mark.parametrize(
    "words, reason",
    [
        ("127.0.0.1 7129-7100", '"7129-7100" runs backwards'),
        ("127.0.0.1 7100-70000", "not a port from 1 to 65535"),
        ("127.0.0.1 7100,,7102", "not a port"),
        ("127.0.0.1:7007 7007", "is not a host"),
        ("7007 7008", "is not a host"),
        ("no..name 7007", "cannot resolve no..name"),
        ("127.0.0.1 7007 --udp --throughput", "excludes"),
        ("127.0.0.1 7007 --count -1", "not a number from 0"),
    ],
)
def test_bad_arguments(words, reason):
    refused = tidepool("probe", *words.split())
    assert refused.returncode == 2 and reason in refused.stderr.decode()
