"""tidepool send, bench and size."""

import json
import math
import signal
import socket
import socketserver
import subprocess
import threading

import pytest
from serving import PATIENCE, TIDEPOOL, fixed_pool, tidepool, wait_until

TOKEN = "a-long-enough-secret"


def send(server, *arguments, **options):
    return tidepool("send", "--to", server.address(), *arguments, **options)


def bench(address, *arguments):
    """The report, with the exit code and standard error added to it."""
    result = tidepool("bench", "--to", address, "--json", "--seconds", 0.5, *arguments)
    return json.loads(result.stdout) | {"exit": result.returncode, "why": result.stderr.decode()}


@pytest.fixture
def faulty_server():
    """Starts a server that answers PING properly, and every other line with the given bytes."""
    servers = []

    def start(answer):
        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                for line in self.rfile:
                    if line != b"PING\n" and answer is None:
                        return
                    self.wfile.write(b"OK PONG\n" if line == b"PING\n" else answer)

        servers.append(socketserver.TCPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever).start()
        return "%s:%d" % servers[-1].server_address

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    "words, printed",
    [
        (["ping"], "PONG\n"),
        (["ECHO two  spaces"], "two  spaces\n"),
        (["ECHO", "grüße", "池"], "grüße 池\n"),
        (["ECHO", "-hello", "-5", "[1,2]", "++", "stop"], "-hello -5 [1,2] ++ stop\n"),
        (["ECHO", "--", "--to", "--"], "--to --\n"),
        (["--", "ECHO", "--help"], "--help\n"),
        (["ECHO", "a", "--timeout-ms", "60000", "b"], "a b\n"),
        (["ECHO", "one\nQUIT"], "one\nQUIT"),
    ],
)
def test_send_prints_the_content_of_the_reply(server, words, printed):
    result = send(server, *words)
    assert (result.returncode, result.stdout.decode(), result.stderr) == (0, printed, b"")


def test_send_exits_1_on_an_error_reply(server):
    result = send(server, "SLEEP", "soon")
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"ERR bad_request" in result.stderr


def test_send_carries_any_bytes_to_a_job_and_back(serve, tmp_path):
    server = serve({"jobs": {"copy": {"command": ["cat"]}}})
    content = bytes(range(256)) * 2000
    file = tmp_path / "input ü.bin"
    file.write_bytes(content)
    assert send(server, "RUN", "copy", f"--file={file}").stdout == content
    assert send(server, "--file", "-", "RUN", "copy", stdin=content).stdout == content
    assert send(server, "RUN", "copy", "--file", "-", stdin=b"").stdout == b""


def test_send_reports_a_request_that_is_too_long(server):
    result = send(server, "--file", "-", "ECHO", stdin=b"x" * 20_000_000)
    assert result.returncode == 1 and b"ERR too_long" in result.stderr


def test_send_and_bench_sign_in_with_a_token_file(serve, tmp_path):
    server = serve({"auth": {"token": TOKEN}})
    file = tmp_path / "token.txt"
    file.write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    assert b"ERR unauthorized" in send(server, "ECHO", "in").stderr
    assert send(server, "--token-file", file, "ECHO", "in").stdout == b"in\n"
    assert bench(server.address(), "--token-file", file)["exit"] == 0

    file.write_text("a-wrong-secret")
    result = send(server, "--token-file", file, "PING")
    assert result.returncode == 1 and b"ERR unauthorized" in result.stderr
    assert b"a-wrong-secret" not in result.stderr


def test_giving_up_on_send_cancels_its_work(server, spawn):
    result = send(server, "--timeout-ms", 200, "SLEEP", 100_000)
    assert result.returncode == 1 and b"no reply in time" in result.stderr
    server.wait_for_pool(busy=0)

    waiting = spawn([TIDEPOOL, "send", "--to", server.address(), "SLEEP", 100_000])
    server.wait_for_pool(busy=1)
    waiting.terminate()
    server.wait_for_pool(busy=0)


@pytest.mark.parametrize("command", ["send", "bench"])
def test_a_wrong_port_is_explained(server, command):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "%s:%d" % unused.getsockname()
        result = tidepool(command, "--to", address, "PING")
    assert result.returncode == 1 and f"{address}: cannot connect".encode() in result.stderr
    for protocol in "echo", "http", "agent":
        result = tidepool(command, "--to", server.address(protocol), "PING")
        assert result.returncode == 1 and b"not a reply of the work protocol" in result.stderr


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["send"], "no request"),
        (["send", "ECHO", "--too", "x"], "no option --too"),
        (["send", "--file", "/no/such/file", "ECHO"], "cannot read /no/such/file"),
        (["send", "--token-file", "/no/such/file", "PING"], "cannot read the token file"),
        (["send", "PING", "--timeout-ms"], "--timeout-ms"),
        (["bench", "SLEEP", "20"], "quote each request"),
        (["bench", "--rate", "5", "--depth", "2"], "excludes"),
        (["bench", "--connections", "0"], "--connections"),
        (["bench", "--seconds", "nan"], "--seconds"),
    ],
)
def test_bad_arguments_exit_2_and_send_nothing(server, arguments, cause):
    result = tidepool(arguments[0], "--to", server.address(), *arguments[1:])
    assert result.returncode == 2 and cause in result.stderr.decode()
    assert "\ntidepool_connections_accepted_total 0\n" in server.get("/metrics").text


def test_bench_counts_what_the_server_counts(server):
    report = bench(server.address(), "--depth", 8, "ECHO a b", "WORK 1000", "SLEEP 1")
    assert (report["exit"], report["refused"], report["errors"]) == (0, 0, 0)
    assert report["ok"] == server.pool()["completed"] > 0
    assert report["ok_per_s"] == pytest.approx(report["ok"] / report["seconds"], rel=0.01)
    assert 0 < report["p50_ms"] <= report["p99_ms"] <= report["max_ms"]


def test_bench_keeps_its_depth_on_each_connection(serve, spawn):
    server = serve({"pools": {"default": fixed_pool(1)}})
    load = ["--connections", 3, "--depth", 5, "SLEEP 100000"]
    spawn([TIDEPOOL, "bench", "--to", server.address(), *load])
    server.wait_for_pool(busy=1, queued=14)
    assert server.stats()["connections"] == 3


def test_the_open_loop_times_requests_from_when_they_were_due(server, spawn):
    load = ["--connections", 3, "--rate", 100, "--seconds", 2, "--json"]
    running = spawn([TIDEPOOL, "bench", "--to", server.address(), *load], stdout=subprocess.PIPE)
    wait_until(lambda: server.pool()["completed"] > 0)
    running.send_signal(signal.SIGSTOP)
    assert server.ask("SLEEP 1000") == "OK 1000"
    running.send_signal(signal.SIGCONT)
    report = json.loads(running.communicate(timeout=PATIENCE)[0])
    assert report["ok"] == 200
    assert report["p90_ms"] > 500


def test_bench_counts_refusals_apart_from_errors(serve):
    server = serve({"pools": {"default": fixed_pool(1, max_queue=1)}})
    report = bench(server.address(), "--rate", 1000, "SLEEP 50")
    assert (report["exit"], report["errors"], report["ok"] + report["refused"]) == (0, 0, 500)
    assert report["refused"] == server.pool()["refused"] > 0


@pytest.mark.parametrize(
    "answer, counter, cause",
    [
        (b"OK goodbye\n", "wrong", "was answered OK goodbye"),
        (b"ERR failed it broke\n", "failed", "ERR failed it broke"),
        (b"", "lost", "no reply in time"),
        (None, "lost", "closed the connection"),
    ],
)
def test_bench_notices_a_faulty_server(faulty_server, answer, counter, cause):
    report = bench(faulty_server(answer), "--connections", 1, "--timeout-ms", 2000)
    assert (report["exit"], report["ok"]) == (1, 0)
    assert report["errors"] == report[counter] > 0
    assert cause in report["why"]


def test_bench_shows_progress_and_a_summary(server):
    result = tidepool("bench", "--to", server.address(), "--rate", 100, "--seconds", 1.5)
    assert b"ok/s, p99" in result.stderr
    assert b"150 ok, 0 refused" in result.stdout


def share_waiting_too_long(workers, erlangs, wait_in_service_times):
    """Erlang C from its defining sum, in logarithms, where the product uses a recurrence."""
    logs = [k * math.log(erlangs) - math.lgamma(k + 1) for k in range(workers + 1)]
    peak = max(logs)
    *below, last = [math.exp(term - peak) for term in logs]
    all_busy = last * workers / (workers - erlangs)
    decay = math.exp(-(workers - erlangs) * wait_in_service_times)
    return all_busy / (sum(below) + all_busy) * decay


@pytest.mark.parametrize("rate, service, wait", [(2000, 20, 5), (3, 100, 0), (50_000, 150, 1)])
def test_size_gives_the_smallest_pool_that_erlang_c_allows(rate, service, wait):
    result = tidepool("size", "--rate", rate, "--service-ms", service, "--wait-ms", wait, "--json")
    workers = json.loads(result.stdout)["workers"]
    load = (rate * service / 1000, wait / service)
    assert share_waiting_too_long(workers, *load) <= 0.01
    assert share_waiting_too_long(workers - 1, *load) > 0.01


def test_stats_feed_size_and_its_snippet_is_a_valid_config(serve):
    server = serve()
    bench(server.address(), "--rate", 200, "SLEEP 20")
    wait_until(lambda: server.pool()["peak_rate"] > 0)
    pool = server.pool()
    measured = ["--rate", pool["peak_rate"], "--service-ms", pool["mean_run_ms"]]
    result = tidepool("size", *measured, "--cpu-share", pool["cpu_share"], "--wait-ms", 5)
    lines = result.stdout.decode().splitlines()
    assert result.returncode == 0 and not any("Warning" in line for line in lines)
    [snippet] = [line for line in lines if '"pools"' in line]
    serve(json.loads("{" + snippet + "}")).wait_for_pool(workers=int(lines[0].split()[0]))
