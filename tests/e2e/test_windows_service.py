"""The real tidepool.exe in Wine's service manager."""

import json
import shutil
import socket
import subprocess
import urllib.error
import urllib.request

import pytest
from serving import PATIENCE, ROOT, Client, fixed_pool, free_port, listener, wait_until

pytest_plugins = ["wine"]


def netcat(port, data):
    command = ["nc.openbsd", "-N", "127.0.0.1", str(port)]
    return subprocess.run(command, input=data, capture_output=True, timeout=PATIENCE).stdout


def health(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        return opener.open(f"http://127.0.0.1:{port}/healthz", timeout=PATIENCE).status
    except urllib.error.HTTPError as error:
        return error.code


def test_life_from_install_to_uninstall(new_service):
    service = new_service("pool-test")
    assert 'next: tidepool start --name "pool-test"' in service.do("install")
    assert service.config_file.read_text() == (ROOT / "config/tidepool.json").read_text()
    assert (service.folder / "tidepool.schema.json").exists()
    assert (service.folder / "jobs/word-count.ps1").exists()
    assert service.state() == "stopped"

    service.write_config()
    assert service.do("start").startswith("pool-test: running\nlistening: echo 127.0.0.1:")
    port = service.port()
    assert netcat(port, b"ECHO hello\nWORK 0\n") == b"OK hello\nOK 1\n"
    assert netcat(service.port("echo"), bytes(range(256))) == bytes(range(256))
    assert "wait ms p50/p99" in service.do("status")
    assert service.do("start").startswith("pool-test: running")

    assert service.do("stop") == service.do("stop") == "pool-test: stopped\n"
    assert service.log().endswith("[info] stopped\n")
    with pytest.raises(ConnectionRefusedError):
        Client(port)

    service.do("uninstall")
    assert service.registration() is None and service.event_source() is None
    assert service.config_file.exists() and "starting" in service.log()


def test_registration(wine, new_service):
    folder = wine.drive_c / "Some Tools"
    folder.mkdir(exist_ok=True)
    service = new_service("pool test", shutil.copy(wine.command[1], folder))
    service.do("install")
    found = service.registration()
    assert found["ImagePath"] == r'"C:\Some Tools\tidepool.exe" service --name "pool test"'
    assert found["ObjectName"] == r"NT SERVICE\pool test"
    assert found["Start"] == "0x2"
    assert int(found["PreshutdownTimeout"], 16) == 180_000
    assert service.event_source() == {
        "EventMessageFile": r"C:\Some Tools\tidepool.exe",
        "TypesSupported": "0x7",
    }


def test_another_account(new_service):
    service = new_service("pool-test")
    refused = service.attempt("install", "--account", "nobody-here")
    assert refused.returncode == 2 and "there is no account" in refused.stderr
    assert service.registration() is None
    service.do("install", "--account", "networkservice")
    assert service.registration()["ObjectName"] == r"NT AUTHORITY\NetworkService"


def test_an_account_with_a_password(wine, new_service):
    service = new_service("pool-test")
    user = wine.run("cmd", "/c", "echo", "%USERNAME%").stdout.strip()
    options = ["install", "--account", user, "--password-stdin"]
    refused = service.attempt(*options)
    assert refused.returncode == 2 and "no password" in refused.stderr
    assert "hunter2" not in service.do(*options, stdin=b"hunter2\r\n")
    assert service.registration()["ObjectName"] == rf".\{user}"


def test_install_keeps_a_config_and_refuses_to_repeat(new_service):
    service = new_service("pool-test")
    service.write_config({"log": {"level": "debug"}})
    service.do("install")
    assert json.loads(service.do("check"))["log"]["level"] == "debug"
    again = service.attempt("install")
    assert again.returncode == 1 and "already installed" in again.stderr


def test_a_refused_folder_leaves_no_service(new_service):
    service = new_service("pool-test")
    (service.folder / "Crypto").mkdir(parents=True)
    refused = service.attempt("install")
    assert refused.returncode == 1 and "another program" in refused.stderr
    assert service.registration() is None


def test_config_as_powershell_saves_it_in_a_chinese_folder(wine, new_service, tmp_path):
    service = new_service("pool-test")
    service.config_file = tmp_path / "我的 配置" / "服务.json"
    service.write_config({"log": {"path": "日志/a.log"}}, encoding="utf-16")
    path = wine.windows_path(service.config_file)
    assert f"config: {path}\n" in service.do("install", "--config", path)
    assert "我的 配置\\日志\\a.log" in service.do("start")
    assert service.ask("PING") == "OK PONG"
    assert "日志" in service.do("check")
    service.do("stop")
    assert "服务.json" in (tmp_path / "我的 配置/日志/a.log").read_text(encoding="utf-8")


def test_saving_the_config_applies_it_under_an_open_connection(service):
    with service.connect() as client:
        service.write_config({"pools": {"default": fixed_pool(5)}})
        service.wait_for_log("pools.default.max_workers: 512 -> 5")
        wait_until(lambda: client.ask_json("STATS")["pools"]["default"]["workers"] == 5)


def test_reload_moves_a_listener_and_status_follows(service):
    port = free_port()
    service.write_config({"listeners": [listener("work", port=port)]})
    assert service.do("reload") == "pool-test: reloaded\n"
    assert service.port() == port
    assert service.ask("ECHO moved") == "OK moved"
    assert "wait ms p50/p99" in service.do("status")


def test_rewriting_the_config_in_place_applies_it_each_time(service):
    text = service.config_file.read_text().removesuffix("}")
    for token in ("one", "two", "six"):  # The size stays the same, and the time nearly so.
        service.config_file.write_text(f'{text}, "auth": {{"token": "{token}"}}}}', "utf-16")
        wait_until(lambda: service.ask(f"AUTH {token}") == "OK" != service.ask("AUTH other"))


def test_a_port_moves_between_localhost_and_every_address(service):
    port = free_port()

    def move_to(address):
        allow = ["127.0.0.0/8", "::1"]
        work = listener("work", address=address, port=port, allow=allow)
        service.write_config({"listeners": [work]})
        service.do("reload")

    def answers_on(host):
        with Client(port, host) as client:
            return client.ask("PING") == "OK PONG"

    move_to("localhost")
    with Client(port) as old:
        assert old.ask("ECHO before") == "OK before"
        move_to("*")
        assert answers_on("127.0.0.1") and answers_on("127.0.0.2") and answers_on("::1")
        move_to("localhost")
        assert answers_on("127.0.0.1") and answers_on("::1")
        with pytest.raises(ConnectionRefusedError):
            answers_on("127.0.0.2")
        assert old.ask("ECHO after") == "OK after"


def test_a_bad_reload_says_why_and_changes_nothing(service):
    service.write_config({"pools": {"default": {"max_wokers": 3}}})
    refused = service.attempt("reload")
    assert refused.returncode == 2 and 'did you mean "max_workers"' in refused.stderr
    assert "max_wokers" in service.ask("STATS")
    assert "max_wokers" in service.do("status")
    service.wait_for_log("max_wokers")

    service.write_config()
    service.do("reload")
    assert "max_wokers" not in service.do("status")


def test_a_reload_onto_a_taken_port_keeps_the_old_one(service):
    before = service.port()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        service.write_config({"listeners": [listener("work", port=port)]})
        refused = service.attempt("reload")
        assert refused.returncode == 2 and f"127.0.0.1:{port}" in refused.stderr
        assert netcat(before, b"PING\n") == b"OK PONG\n"


def test_pause_turns_away_only_new_connections(service):
    http = service.port("http")
    with service.connect() as client:
        assert client.ask("PING") == "OK PONG"
        assert service.do("pause") == service.do("pause") == "pool-test: paused\n"
        assert service.state() == "paused" and health(http) == 503
        assert client.ask("ECHO still here") == "OK still here"
        assert b"PONG" not in netcat(service.port(), b"PING\n")
    assert service.do("resume") == "pool-test: running\n"
    assert service.ask("PING") == "OK PONG" and health(http) == 200
    service.do("pause")
    service.do("stop")


def test_stop_finishes_short_work_and_interrupts_long_work(service):
    service.write_config({"limits": {"stop_timeout_ms": 3000}})
    service.do("reload")
    with service.connect() as client, service.connect() as observer:
        client.send("SLEEP 1000", "SLEEP 200000")
        wait_until(lambda: observer.ask_json("STATS")["pools"]["default"]["busy"] >= 1)
        service.do("stop")
        assert client.line() == "OK 1000"
        assert client.line().startswith("ERR interrupted")


def test_a_bad_config_fails_the_start_with_its_line(wine, new_service):
    service = new_service("pool-test")
    service.do("install")
    service.config_file.write_text('{\n  "log": { "path": "C:\\logs" }\n}')
    failed = service.attempt("start")
    assert failed.returncode == 2
    assert "line 2" in failed.stderr and "backslash" in failed.stderr
    assert "backslash" in service.log() and "last error: " in service.do("status")
    assert "1066" in wine.run("sc", "query", service.name).stdout

    service.write_config()
    service.do("start")
    assert "last error" not in service.do("status")


def test_instances_are_independent_and_a_port_clash_is_named(service, new_service):
    second = new_service("pool-test-2")
    second.do("install")
    second.write_config({"listeners": [listener("work", port=service.port())]})
    clash = second.attempt("start")
    assert clash.returncode == 1 and f"cannot listen on 127.0.0.1:{service.port()}" in clash.stderr

    second.write_config({"auth": {"token": "second"}})
    second.do("start")
    assert second.ask("ECHO a").startswith("ERR unauthorized")
    assert service.ask("ECHO a") == "OK a"
    second.do("uninstall")
    assert service.ask("ECHO b") == "OK b"


def test_a_console_run_beside_the_service_logs_elsewhere(wine, service, spawn):
    config = wine.windows_path(service.config_file)
    spawn([*wine.command, "run", "--config", config], env=wine.env)
    beside = service.folder / "logs/tidepool-2.log"
    wait_until(lambda: beside.exists() and "listening for http" in beside.read_text())
    service.wait_for_log("listening for http")
    assert service.log().count(" starting: ") == 1


def test_the_service_runs_a_job(service):
    service.write_config({"jobs": {"hello": {"command": ["cmd.exe", "/c", "echo", "hello"]}}})
    service.do("reload")
    with service.connect() as client:
        client.send("RUN hello")
        assert client.data() == b"hello\r\n"


def test_firewall_commands_reach_netsh(service):
    assert "rule added" in service.do("firewall", "on")
    assert "rule removed" in service.do("firewall", "off")
    assert service.attempt("firewall", "maybe").returncode == 2


@pytest.mark.parametrize("verb", ["start", "stop", "pause", "reload", "status", "uninstall"])
def test_a_missing_service_is_named(new_service, verb):
    result = new_service("pool-test").attempt(verb)
    assert result.returncode == 1 and "pool-test is not installed" in result.stderr


@pytest.mark.parametrize("verb", ["pause", "resume", "reload"])
def test_a_stopped_service_cannot_be_controlled(new_service, verb):
    service = new_service("pool-test")
    service.do("install")
    result = service.attempt(verb)
    assert result.returncode == 1 and "not running" in result.stderr


def test_another_programs_service_is_left_alone(wine):
    assert wine.run("sc", "create", "pool-other", "binpath=", r"C:\other.exe").returncode == 0
    try:
        result = wine.run(wine.command[1], "uninstall", "--name", "pool-other")
        assert result.returncode == 1 and "another program" in result.stderr
    finally:
        assert wine.run("sc", "delete", "pool-other").returncode == 0
