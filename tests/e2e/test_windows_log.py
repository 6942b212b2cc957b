"""What an administrator finds in the log of tidepool.exe."""

import re
import signal
import socket
from datetime import datetime, timedelta, timezone

import pytest
from serving import wait_until

pytest_plugins = ["wine"]


@pytest.fixture
def serve_exe(wine, serve):
    return lambda config=None, **env: serve(config, command=wine.command, env=wine.env | env)


def settled_log(server):
    """The log with all that has been written so far, since lines reach the file in order."""
    server.write_config("settled")
    server.wait_for_log("reload failed")
    return server.log()


# The C runtime does not know the last name, though Windows does.
@pytest.mark.parametrize("zone, hours", [("IST-5:30", 5.5), ("PST8", -8), ("Asia/Tokyo", None)])
def test_lines_carry_local_time_and_its_offset(serve_exe, zone, hours):
    before = datetime.now(timezone.utc) - timedelta(seconds=1)
    server = serve_exe(TZ=zone)
    server.wait_for_log("starting")
    logged = datetime.fromisoformat(server.log().split()[0])
    assert hours is None or logged.utcoffset() == timedelta(hours=hours)
    assert before <= logged <= datetime.now(timezone.utc)


def test_health_probes_log_nothing(serve_exe):
    server = serve_exe()
    server.wait_for_log("listening for agent")
    before = server.log()
    for protocol in ("echo", "work", "http", "agent"):
        server.connect(protocol).close()
        server.connect(protocol).reset()
    assert server.get("/healthz").status == 200
    wait_until(lambda: server.stats()["connections"] == 0, "the probes to close")
    (line,) = settled_log(server).removeprefix(before).splitlines()
    assert "reload failed" in line


def test_debug_shows_each_connection(serve_exe):
    server = serve_exe({"log": {"level": "debug"}})
    client = server.connect()
    port = client.socket.getsockname()[1]
    assert client.ask("ECHO a") == "OK a"
    client.close()
    line = rf"work connection from 127.0.0.1:{port} closed after [\d.]+ s, 7 bytes in, 5 out: \w+"
    wait_until(lambda: re.search(line, server.log()), "the connection's line")


def test_a_repeated_fault_is_logged_once(serve_exe):
    server = serve_exe({"limits": {"max_connections": 1}})
    assert server.connect().ask("PING") == "OK PONG"
    for _ in range(10):
        assert server.connect().line().startswith("ERR busy")
    assert settled_log(server).count("turned away") == 1


def test_rotation_loses_no_line(serve_exe):
    server = serve_exe({"log": {"level": "debug", "max_bytes": 500, "max_files": 100}})
    ports = []
    for _ in range(30):
        with socket.create_connection(("127.0.0.1", server.port())) as client:
            ports.append(client.getsockname()[1])
            client.sendall(b"QUIT\n")
            assert client.makefile().read() == "OK bye\n"
    server.signal(signal.SIGINT)
    assert server.wait() == 0
    files = list((server.folder / "logs").iterdir())
    assert len(files) > 5 and all(file.stat().st_size <= 500 for file in files)
    logged = re.findall(r"from 127.0.0.1:(\d+)", "".join(file.read_text() for file in files))
    assert sorted(map(int, logged)) == sorted(ports)
