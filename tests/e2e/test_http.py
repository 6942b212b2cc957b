"""The http and agent listeners, as monitoring tools and careless clients meet them."""

import json
import signal

import pytest
from serving import fixed_pool, listener, wait_until


def agent_line(server):
    with server.connect("agent") as agent:
        return agent.read().decode()


def status_line(server, request):
    with server.connect("http") as client:
        client.write(request)
        return client.line().rstrip()


@pytest.mark.parametrize(
    "path, status, content_type",
    [
        ("/", 200, "text/html"),
        ("/stats?any=query", 200, "application/json"),
        ("/history", 200, "application/json"),
        ("/metrics", 200, "text/plain; version=0.0.4"),
        ("/healthz", 200, "text/plain"),
        ("/../tidepool.json", 404, "text/plain"),
    ],
)
def test_routes(server, path, status, content_type):
    response = server.get(path)
    assert response.status == status
    assert response.headers["Content-Type"].startswith(content_type)


def test_stats_are_the_same_over_both_protocols(server):
    client = server.connect()
    assert client.ask("SLEEP 20") == "OK 20"
    over_work, over_http = client.ask_json("STATS"), server.stats()
    assert over_work.keys() == over_http.keys()
    for stats in over_work, over_http:
        assert (stats["state"], stats["connections"], stats["reload_error"]) == ("running", 1, None)
        pool = stats["pools"]["default"]
        assert (pool["completed"], pool["refused"], pool["queued"]) == (1, 0, 0)
        assert pool["mean_run_ms"] >= 20
        assert pool["run_ms"]["p99"] == pytest.approx(pool["mean_run_ms"], rel=0.04)


def test_everything_answers_while_every_worker_is_stuck(serve):
    server = serve({"pools": {"default": fixed_pool(2)}})
    assert agent_line(server) == "ready 100%\n"
    server.connect().send(*["SLEEP 100000"] * 8)
    server.wait_for_pool(busy=2, queued=6)
    assert 'tidepool_pool_backlog{pool="default"} 6\n' in server.get("/metrics").text
    assert server.get("/").status == server.get("/healthz").status == 200
    assert agent_line(server) == "ready 25%\n"


def test_it_is_read_only(server):
    response = server.get("/stats", method="POST")
    assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


@pytest.mark.parametrize(
    "host, status",
    [("localhost:7009", 200), ("[::1]", 200), ("example.com", 403), ("localhost.example", 403)],
)
def test_loopback_refuses_a_foreign_host(server, host, status):
    assert server.get("/stats", headers={"Host": host}).status == status


def test_bad_requests_are_told_why(server):
    assert status_line(server, b"STATS\n") == "HTTP/1.1 400 Bad Request"
    endless = b"GET / HTTP/1.1\r\nCookie: " + b"x" * 1_000_000
    assert status_line(server, endless) == "HTTP/1.1 431 Request Header Fields Too Large"
    assert status_line(server, b"GET / HTTP/1.1\r\n") == "HTTP/1.1 408 Request Timeout"


def test_idle_clients_cannot_lock_a_health_check_out(server):
    idle = [server.connect("http") for _ in range(200)]
    assert server.get("/healthz").status == 200
    assert idle[0].read() == b""


def test_the_token_and_the_connection_limit_do_not_apply(serve):
    server = serve({"auth": {"token": "a-long-enough-secret"}, "limits": {"max_connections": 1}})
    assert server.connect().ask("PING") == "OK PONG"
    assert server.connect().line().startswith("ERR busy")
    assert server.stats()["connections"] == 1
    assert agent_line(server) == "ready 100%\n"
    for path in "/", "/history", "/metrics":
        assert "a-long-enough-secret" not in server.get(path).text


@pytest.mark.parametrize("protocol, answer", [("http", b"HTTP/1.1 200"), ("agent", b"ready")])
def test_the_allow_list_applies(serve, protocol, answer):
    server = serve({"listeners": [listener(protocol, allow=["127.0.0.2/32"])]})
    allowed = server.connect(protocol, source="127.0.0.2")
    allowed.write(b"GET /healthz HTTP/1.0\r\n\r\n")
    assert allowed.read().startswith(answer)
    assert server.connect(protocol).read() == b""
    server.wait_for_log("does not allow that address")


def test_a_draining_server_says_so_and_goes_on_serving(serve):
    server = serve({"limits": {"drain_ms": 60_000}})
    server.signal(signal.SIGTERM)
    wait_until(lambda: agent_line(server) == "drain\n")
    response = server.get("/healthz")
    assert (response.status, response.text) == (503, "draining\n")
    assert server.ask("ECHO still here") == "OK still here"


def test_a_stopping_server_can_be_watched_to_its_end(serve):
    server = serve({"limits": {"stop_timeout_ms": 60_000}})
    client = server.connect()
    client.send("SLEEP 100000")
    server.wait_for_pool(busy=1)
    server.signal(signal.SIGTERM)
    wait_until(lambda: server.stats()["state"] == "stopping")
    assert server.get("/healthz").status == 503
    server.connect("http").write(b"GET /unfinished")
    client.reset()
    assert server.wait() == 0


def test_a_refused_config_shows_until_it_is_mended(server):
    server.write_config({"no_such_key": 1})
    assert "no_such_key" in wait_until(lambda: server.stats()["reload_error"])
    metrics = server.get("/metrics").text
    assert "\ntidepool_config_in_force 0\n" in metrics
    assert "\ntidepool_reloads_failed_total 1\n" in metrics
    server.write_config({})
    wait_until(lambda: server.stats()["reload_error"] is None)


def test_history_is_kept_while_nobody_watches(server):
    client = server.connect()
    client.send(*["SLEEP 1500"] * 8)
    assert [client.line() for _ in range(8)] == ["OK 1500"] * 8
    pool = json.loads(server.get("/history").text)["pools"]["default"]
    assert max(pool["timeline"]["workers"]) > 2
    assert pool["decisions"][0]["from"] == 2 < pool["decisions"][0]["to"]
