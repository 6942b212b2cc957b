"""Who may connect, and what they may ask for."""

import json
import time

import pytest
from platforms import platform, serve_on_platform  # noqa: F401
from probes import child_job, code, codes, framed
from serving import Client, check, listener, tidepool

pytest_plugins = ["wine"]

TOKEN = "correct horse"
JOBS = {"copy": child_job("cat")}
GUARDED = {"auth": {"token": TOKEN}, "jobs": JOBS}


def is_served(port, request=b"PING\n", **options):
    with Client(port, **options) as client:
        try:
            client.write(request)
            return client.read(1) != b""
        except ConnectionError:
            return False


def test_the_default_listeners_are_on_loopback(tmp_path):
    listeners = json.loads(check(tmp_path, {}).stdout)["listeners"]
    assert [one["address"] for one in listeners] == ["localhost"] * 3


@pytest.mark.parametrize("protocol", ["echo", "work", "http", "agent"])
def test_allow_admits_only_its_blocks(serve, protocol):
    server = serve({"listeners": [listener(protocol, allow=["127.0.1.0/30", "127.0.2.9"])]})
    request = b"GET /healthz HTTP/1.0\r\n\r\n" if protocol == "http" else b"PING\n"
    sources = ["127.0.0.1", "127.0.1.1", "127.0.1.3", "127.0.1.4", "127.0.2.8", "127.0.2.9"]
    served = [one for one in sources if is_served(server.port(protocol), request, source=one)]
    assert served == ["127.0.1.1", "127.0.1.3", "127.0.2.9"]
    server.wait_for_log("turned away 127.0.0.1:")


@pytest.mark.parametrize("block, host", [("::1/128", "::1"), ("0.0.0.0/0", "127.0.0.1")])
def test_allow_tells_the_families_apart(serve, block, host):
    server = serve({"listeners": [listener("work", address="localhost", allow=[block])]})
    assert [one for one in ("127.0.0.1", "::1") if is_served(server.port(), host=one)] == [host]


def test_a_listener_offers_only_its_verbs(serve):
    server = serve({"listeners": [listener("work", verbs=["echo"])], "jobs": JOBS})
    client = server.connect()
    assert client.ask("ECHO a") == "OK a"
    for request in ("SLEEP 1", "RUN copy", "STATS", "WHO"):
        assert code(client.ask(request)) == "unknown_command"
    assert client.ask("HELP") == "OK ECHO <text>, PING, AUTH <token>, HELP, QUIT"


def test_only_four_verbs_work_before_auth(serve):
    server = serve(GUARDED)
    client = server.connect()
    for request in ("ECHO a", "WORK 1", "SLEEP 1", "LOCK 1", "RUN copy", "STATS", "WHO", "NOPE"):
        client.write(request.encode() + b"\n" + framed(request.encode()))
        assert codes(client, 2) == ["unauthorized"] * 2
    assert client.ask("PING") == "OK PONG"
    assert client.ask("HELP").endswith("QUIT")
    assert client.ask("QUIT") == "OK bye"
    assert server.pool()["completed"] == 0


def test_auth_takes_effect_before_the_next_line_on_that_connection_alone(serve):
    server = serve(GUARDED)
    client = server.connect()
    client.send("ECHO before", f"auth {TOKEN}\r", "ECHO after")
    assert codes(client, 3) == ["unauthorized", "OK\r", "OK after"]
    assert client.ask("HELP").endswith("jobs: copy")
    assert code(server.ask("ECHO other")) == "unauthorized"


@pytest.mark.parametrize("guess", ["", TOKEN[:-1], TOKEN + "\0", TOKEN * 2, TOKEN.upper()])
def test_a_near_miss_does_not_sign_in(serve, guess):
    client = serve(GUARDED).connect()
    client.send(f"AUTH {guess}", "ECHO a")
    assert codes(client, 2) == ["unauthorized"] * 2


def test_wrong_tokens_are_slowed_and_limited(serve):
    server = serve(GUARDED)
    client = server.connect()
    start = time.monotonic()
    client.send(*["AUTH wrong"] * 3, f"AUTH {TOKEN}", "ECHO in")
    assert [code(line) for line in client.read().decode().splitlines()] == ["unauthorized"] * 3
    assert time.monotonic() - start >= 1.5
    server.wait_for_log("gave a wrong token")


def test_neither_the_token_nor_a_guess_is_ever_shown(serve):
    server = serve({**GUARDED, "log": {"level": "debug"}})
    client = server.connect()
    client.send("AUTH my guess", f"AUTH {TOKEN}", "STATS", "HELP", "QUIT")
    shown = [client.read().decode(), *(server.get(path).text for path in ("/", "/metrics"))]
    checked = tidepool("check", "--config", server.config_file)
    shown.append((checked.stdout + checked.stderr).decode())
    server.write_config({**GUARDED, "auth": {"token": "battery staple"}})
    server.wait_for_log("auth.token: changed")
    server.stop()
    for text in (*shown, server.log(), server.console()):
        assert text and not any(word in text for word in (TOKEN, "my guess", "battery"))


@pytest.mark.parametrize(
    "settings",
    [
        {"address": "*"},
        {"address": "::"},
        {"address": "192.0.2.1"},
        {"proxy_protocol": {"from": ["127.0.0.1"]}},
    ],
    ids=str,
)
def test_jobs_beyond_loopback_need_a_token(tmp_path, settings):
    exposed = listener("work", **settings)
    refusal = check(tmp_path, {"listeners": [exposed], "jobs": JOBS})
    assert refusal.returncode == 2 and b"auth.token" in refusal.stderr
    assert check(tmp_path, {"listeners": [exposed], **GUARDED}).returncode == 0
    without_run = {**exposed, "verbs": ["ECHO"]}
    assert check(tmp_path, {"listeners": [without_run], "jobs": JOBS}).returncode == 0


@pytest.mark.parametrize(
    "head", ["POST / HTTP/1.1", "GET /a?b=c HTTP/1.0", "BREW * HTTP/1.1", "Host: a", "host:a"]
)
def test_http_closes_the_connection_before_a_later_line_runs(server, head):
    client = server.connect()
    client.send("ECHO earlier", head + "\r", "\r", "ECHO smuggled")
    assert client.read() == b"OK earlier\n"
    assert server.pool()["completed"] == 1
    server.wait_for_log("it sent HTTP")


def test_an_http_request_with_an_overlong_target_runs_nothing(serve):
    server = serve({"limits": {"max_request_bytes": 100}})
    client = server.connect()
    client.send(f"POST /{'a' * 200} HTTP/1.1\r", "Host: localhost\r", "\r", "ECHO smuggled")
    assert code(client.line()) == "too_long"
    assert client.read() == b""


def test_a_known_verb_may_mention_http(server):
    assert server.ask("ECHO / HTTP/1.1") == "OK / HTTP/1.1"
