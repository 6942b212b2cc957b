"""That `tidepool probe` says what is so, on loopback and through relays."""

import json
import signal
import socket
import subprocess
import threading
import time

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from serving import PATIENCE, free_port, listener, tidepool, wait_until

pytest_plugins = ["wine"]


@pytest.fixture
def far_end(serve):
    return serve({"listeners": [listener("echo"), listener("udp-echo")]})


def probe(command, port, *options):
    result = command("probe", "127.0.0.1", port, "--json", *options)
    [report] = json.loads(result.stdout)
    assert result.returncode == (report["result"] not in ("ok", "open"))
    return report


def test_connect_finds_a_silent_service_open(command, relays):
    port = relays.silent()
    plain = command("probe", "127.0.0.1", port, "--timeout-ms", 1000)
    assert plain.returncode == 1 and "add --connect" in plain.stderr
    assert "--connect" not in plain.stdout

    report = probe(command, port, "--connect", "--count", 3)
    assert (report["result"], report["sent"], report["received"]) == ("open", 3, 3)
    assert report["address"] == "127.0.0.1" and report["rtt_ms"]["max"] > 0
    assert "open         connect time " in command("probe", "127.0.0.1", port, "--connect").stdout


def test_a_closed_port_is_called_that(command, relays):
    for port, option in (relays.closed(), "--connect"), (free_port(), "--udp"):
        report = probe(command, port, option)
        assert report["result"] == "refused" and report["meaning"].startswith("nothing listens")


def test_the_largest_size_comes_back_whole(command, far_end):
    assert probe(command, far_end.port("echo"), "--size", 65507, "--count", 3)["received"] == 3
    assert probe(command, far_end.port("udp-echo"), "--udp", "--size", 65507)["result"] == "ok"


@linux_only
def test_size_blames_the_mtu_only_if_a_small_message_echoes(command, far_end, relays):
    narrow = relays.udp(far_end.port("udp-echo"), lambda _, data: [data] * (len(data) <= 1200))
    dead = relays.udp(far_end.port("udp-echo"), lambda _, data: [])
    options = "--udp", "--size", 1201, "--timeout-ms", 2000
    assert "check the MTU" in probe(command, narrow, *options)["meaning"]
    assert "MTU" not in probe(command, dead, *options)["meaning"]


@linux_only
def test_loss_is_the_paths_only_if_it_stays_at_a_lower_rate(command, far_end, relays):
    options = "--udp", "--count", 100, "--max-loss", 20
    echo = far_end.port("udp-echo")
    always = probe(command, relays.udp(echo, lambda n, data: [data] * (n % 2)), *options)
    assert (always["result"], always["depended_on_rate"]) == ("lossy", False)
    at_first = relays.udp(echo, lambda n, data: [data] * (n % 2 or n >= 100))
    report = probe(command, at_first, *options)
    assert (report["result"], report["depended_on_rate"]) == ("ok", True)
    assert report["rate_per_s"] <= 200 and report["other_try"]["loss_percent"] >= 50


@linux_only
def test_a_port_that_answers_none_of_the_gentler_try_is_down(command, far_end, relays):
    dying = relays.udp(far_end.port("udp-echo"), lambda n, data: [data] * (n < 5))
    report = probe(command, dying, "--udp", "--count", 10, "--timeout-ms", 2000)
    assert (report["result"], report["sent"], report["received"]) == ("timeout", 10, 0)
    assert report["other_try"]["loss_percent"] >= 50 and not report["depended_on_rate"]

    with socket.create_server(("127.0.0.1", 0)) as once:
        threading.Thread(target=lambda: (once.accept()[0].close(), once.close())).start()
        options = "--connect", "--count", 3, "--interval-ms", 700
        result = command("probe", "127.0.0.1", once.getsockname()[1], *options)
    assert result.returncode == 1 and "refused" in result.stdout
    assert "trying 3 more" in result.stdout and "at first it answered" in result.stdout


@linux_only
def test_a_port_that_echoes_small_messages_is_not_said_to_lack_an_echo(command, far_end, relays):
    narrow = relays.tcp(far_end.port("echo"), lambda data: data * (len(data) <= 1200))
    result = command("probe", "127.0.0.1", narrow, "--size", 8000, "--timeout-ms", 2000)
    assert "64 bytes echo" in result.stdout and "--connect" not in result.stderr


@linux_only
def test_idle_makes_do_with_the_connections_that_a_server_takes(command, relays):
    places = threading.Semaphore(3)

    def echo(client):
        if not places.acquire(blocking=False):
            return client.close()
        while data := client.recv(99):
            client.sendall(data)

    result = command("probe", "127.0.0.1", relays.server(echo), "--idle", 0.3)
    assert result.returncode == 0 and "survived 0.3 s" in result.stdout
    assert "only 3 of 20 connections" in result.stdout


@pytest.mark.parametrize(
    "options, figure",
    [
        ("--count 100000 --interval-ms 10", "round trip min"),
        ("--count 100000 --interval-ms 10 --udp", " 0% lost"),
        ("--count 100000 --connect", "connect time min"),
        ("--throughput --seconds 600", "Mbit/s echoed"),
        ("--idle 60", "s of silence"),
    ],
)
def test_ctrl_c_prints_what_it_has(far_end, program, spawn, relays, options, figure):
    seen = []
    if "--udp" in options:
        port = relays.udp(far_end.port("udp-echo"), lambda _, data: seen.append(1) or [data])
    elif "--connect" in options:
        port = relays.server(lambda client: seen.extend([1] * 5))
    else:
        port = relays.tcp(far_end.port("echo"), lambda data: seen.append(1) or data)
    words = [*program[0], "probe", "127.0.0.1", port, *options.split()]
    running = spawn(words, stdout=subprocess.PIPE, text=True, **program[1])
    # --idle has no figure until its 20 connections have echoed, which a 21st echo proves.
    wait_until(lambda: len(seen) > 20, "the probe to be under way")
    time.sleep(0.3)  # Nothing shows that the last of those has reached it.
    running.send_signal(signal.SIGINT)
    assert figure in running.communicate(timeout=PATIENCE)[0] and running.returncode == 0


@pytest.mark.parametrize(
    "options, reason",
    [
        ("--connect --udp", "excludes"),
        ("--size 31", "not a number from 32"),
        ("--count 9 --max-loss 1", "needs --udp or --connect"),
        ("--udp --count 9 --max-loss 101", "not a number from 0"),
    ],
)
def test_bad_options(options, reason):
    refused = tidepool("probe", "127.0.0.1", 7007, *options.split())
    assert refused.returncode == 2 and reason in refused.stderr.decode()
