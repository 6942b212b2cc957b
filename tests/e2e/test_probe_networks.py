"""`tidepool probe` across a real link, whose faults nftables and tc make."""

import json
import signal
import subprocess
import sys
import time

import pytest
from namespaces import FAR, NOBODY
from serving import PATIENCE, TIDEPOOL, wait_until

pytest_plugins = ["namespaces"]

NEW = "tcp flags == syn"


@pytest.fixture
def probe(network):
    def run(ports, *options, host=FAR):
        words = [*network.near.enter, TIDEPOOL, "probe", host, ports, "--json", *options]
        result = subprocess.run(
            list(map(str, words)), capture_output=True, text=True, timeout=2 * PATIENCE
        )
        run.said = result.stderr
        reports = json.loads(result.stdout)
        assert result.returncode == any(one["result"] not in ("ok", "open") for one in reports)
        return reports

    return run


def results(reports):
    return [report["result"] for report in reports]


def test_connect_tells_open_from_dropped_and_rejected(network, probe):
    network.serve_echo("7100-7102")
    network.far.filter("tcp dport 7101 drop; tcp dport 7102 reject with tcp reset")
    reports = probe("7100-7103", "--connect", "--timeout-ms", 2000)
    assert results(reports) == ["open", "timeout", "refused", "refused"]
    assert not any(report["depended_on_rate"] for report in reports)


@pytest.mark.parametrize("action", ["drop", "reject with tcp reset"])
def test_a_limit_on_new_connections_closes_no_port(network, probe, action):
    network.serve_echo("7100-7119")
    network.far.filter(f"{NEW} limit rate over 20/second burst 5 packets {action}")
    reports = probe("7100-7119", "--timeout-ms", 900)
    assert results(reports) == ["ok"] * 20
    slowed = [report for report in reports if report["depended_on_rate"]]
    assert slowed and all(report["rate_per_s"] <= 10 for report in slowed)


def test_a_slow_link_is_not_a_lossy_one(network, probe):
    network.serve_echo("7100")
    network.near.shape("256kbit")
    [report] = probe(7100, "--udp", "--count", 300, "--max-loss", 5)
    assert report["result"] == "ok" and report["depended_on_rate"]
    assert report["other_try"]["rate_per_s"] == 800 and report["other_try"]["loss_percent"] > 15


def test_loss_at_every_rate_is_lossy(network, probe):
    network.serve_echo("7100")
    network.far.filter("udp dport 7100 numgen inc mod 2 == 1 drop")
    [report] = probe(7100, "--udp", "--count", 100, "--max-loss", 5)
    assert report["result"] == "lossy" and not report["depended_on_rate"]
    assert report["received"] <= 50 and report["other_try"]["rate_per_s"] <= 200


@pytest.mark.parametrize("protocol", [[], ["--udp"]], ids=["tcp", "udp"])
def test_size_finds_a_black_hole(network, probe, protocol):
    network.serve_echo("7100")
    network.far.filter("meta length > 1200 drop")
    assert results(probe(7100, "--size", 1100, *protocol)) == ["ok"]
    [report] = probe(7100, "--size", 1400, "--timeout-ms", 2000, *protocol)
    assert report["result"] == "timeout" and "check the MTU" in report["meaning"]


def test_every_address_of_a_name_is_tried(network, probe):
    network.serve_echo("7100")
    network.far.shell(f"ip address add {NOBODY}/24 dev link0")
    network.name("server.test", NOBODY, FAR)
    [report] = probe(7100, host="server.test")
    assert (report["result"], report["address"]) == ("ok", FAR)
    assert f"also has the address {NOBODY}, where 0 of these ports echo" in probe.said


def test_throughput_does_not_wait_for_a_slow_way_back(network, probe):
    """Waiting for all that it had sent would take minutes."""
    network.serve_echo("7100")
    network.far.shape("200kbit")
    [report] = probe(7100, "--throughput", "--seconds", 1, "--timeout-ms", 10_000)
    assert report["result"] == "ok" and 0 < report["mbit_per_s"] < 0.3


def test_idle_opens_no_more_than_a_short_backlog_holds(network, probe):
    echo = f"""
import socket, threading, time
server = socket.create_server(("{FAR}", 7100), backlog=1)
print(flush=True)
def echo(client):
    while data := client.recv(99):
        client.sendall(data)
while True:
    threading.Thread(target=echo, args=[server.accept()[0]]).start()
    time.sleep(0.05)
"""
    network.far.start(sys.executable, "-c", echo, stdout=subprocess.PIPE).stdout.readline()
    [report] = probe(7100, "--idle", 0.5, "--timeout-ms", 900)
    assert (report["result"], report["idle_survived_s"], report["idle_loss"]) == ("ok", 0.5, None)


def test_an_outage_ends_when_the_cut_does(network, tmp_path):
    """TCP alone would send again 3 s and then 6 s into the cut, and see it end only then."""
    network.serve_echo("7100")
    news = tmp_path / "news.txt"
    with news.open("wb") as file:
        words = TIDEPOOL, "probe", FAR, 7100, "--count", 0, "--timeout-ms", 6000, "--json"
        watcher = network.near.start(*words, stdout=subprocess.PIPE, stderr=file)
    wait_until(lambda: "7100  up" in news.read_text(), "the first echo")
    began = time.monotonic()
    network.far.filter("drop")
    time.sleep(4)
    network.far.filter()
    cut = time.monotonic() - began
    wait_until(lambda: "after an outage" in news.read_text(), "the end of the outage")
    watcher.send_signal(signal.SIGINT)
    [report] = json.loads(watcher.communicate(timeout=PATIENCE)[0])
    [outage] = report["outages"]
    assert 3 < outage["seconds"] < cut + 1
