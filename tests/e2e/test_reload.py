"""Changing the config of a running server."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import child_job, code, codes, gated_job, occupy, open_gate
from serving import Client, fixed_pool, free_port, is_listening, listener, wait_until

pytest_plugins = ["wine"]


def reload(server, config, last_line="reloaded: "):
    """Returns once the log says that a change has applied.

    Where a change has several lines, a late one could pass for the next reload's, so name the last.
    """
    before = server.log().count(last_line)
    server.write_config(config)
    server.signal(signal.SIGHUP)
    wait_until(lambda: server.log().count(last_line) > before, "the reload")


def reload_error(server):
    return wait_until(lambda: server.stats()["reload_error"], "the reload to fail")


def edited(server, **sections):
    return json.dumps({**json.loads(server.config_file.read_text()), **sections})


def test_renaming_over_the_file_is_enough_and_the_log_says_what_changed(server):
    server.write_config({"pools": {"default": {"min_workers": 5}}})
    server.wait_for_pool(workers=5)
    server.wait_for_log("pools.default.min_workers: 2 -> 5")


def test_rewriting_the_file_is_enough(server):
    for workers in (7, 3):
        server.config_file.write_text(edited(server, pools={"default": fixed_pool(workers)}))
        server.wait_for_pool(workers=workers)


@linux_only
def test_sighup_reads_a_file_that_looks_unchanged(serve):
    server = serve({"pools": {"default": fixed_pool(3)}})
    before = server.config_file.stat()
    server.config_file.write_text(edited(server, pools={"default": fixed_pool(4)}))
    os.utime(server.config_file, ns=(before.st_atime_ns, before.st_mtime_ns))
    server.signal(signal.SIGHUP)
    server.wait_for_pool(workers=4)
    server.signal(signal.SIGHUP)
    server.wait_for_log("nothing changed")


def test_more_workers_take_up_what_is_queued(serve):
    server = serve({"pools": {"default": fixed_pool(1)}})
    occupy(server)
    client = server.connect()
    client.send("ECHO queued")
    server.wait_for_pool(queued=1)
    reload(server, {"pools": {"default": fixed_pool(2)}})
    assert client.line() == "OK queued"


def test_lower_bounds_lose_nothing_that_is_running_or_queued(serve):
    jobs = {"gated": gated_job()}
    server = serve({"pools": {"default": fixed_pool(4)}, "jobs": jobs})
    client = server.connect()
    client.send(*["RUN gated"] * 10)
    server.wait_for_pool(busy=4, queued=6)
    limits = {"max_pipeline": 1, "max_connections": 1}
    reload(server, {"pools": {"default": fixed_pool(1, max_queue=1)}, "limits": limits})
    open_gate(server)
    assert [client.data() for _ in range(10)] == [b""] * 10
    server.wait_for_pool(workers=1)


def test_a_removed_pool_and_job_finish_their_requests(serve):
    server = serve({"pools": {"old": fixed_pool(1)}, "jobs": {"gated": gated_job(pool="old")}})
    client = server.connect()
    client.send(*["RUN gated"] * 3)
    server.wait_for_pool("old", busy=1, queued=2)
    reload(server, {"jobs": {"copy": child_job("cat")}})
    client.send("RUN gated", "RUN copy new")
    open_gate(server)
    assert [client.data() for _ in range(3)] == [b""] * 3
    assert code(client.line()) == "bad_request"
    assert client.data() == b"new\n"
    assert list(server.stats()["pools"]) == ["default"]


def test_routes_and_limits_apply_to_open_connections(server):
    client = server.connect()
    assert client.ask("ECHO " + "x" * 50) == "OK " + "x" * 50
    limits = {"max_request_bytes": 20}
    reload(server, {"pools": {"new": {}}, "routes": {"ECHO": "new"}, "limits": limits})
    client.send("ECHO " + "x" * 50, "ECHO short")
    assert codes(client, 2) == ["too_long", "OK short"]
    assert server.pool("new")["completed"] == 1


def test_a_new_idle_timeout_reaches_a_silent_connection(server):
    client = server.connect()
    assert client.ask("PING") == "OK PONG"
    reload(server, {"limits": {"idle_timeout_ms": 100}})
    assert client.read() == b""


def test_the_token_can_be_set_changed_and_removed(server):
    client = server.connect()
    reload(server, {"auth": {"token": "first"}})
    client.send("ECHO a", "AUTH first")
    assert codes(client, 2) == ["unauthorized", "OK"]

    reload(server, {"auth": {"token": "second"}})
    assert client.ask("ECHO still signed in") == "OK still signed in"
    assert code(server.ask("AUTH first")) == "unauthorized"
    assert server.ask("AUTH second") == "OK"

    reload(server, {})
    assert server.ask("ECHO open") == "OK open"


def test_the_log_moves_and_changes_level(server):
    server.write_config({"log": {"path": "other/new.log", "level": "debug"}})
    moved = server.folder / "other/new.log"
    wait_until(lambda: moved.exists() and "log.level" in moved.read_text())
    assert server.ask("QUIT") == "OK bye"
    wait_until(lambda: "work connection from" in moved.read_text())
    assert "work connection from" not in server.log()


def test_a_moved_listener_keeps_its_connections(server):
    client, port = server.connect(), free_port()
    reload(server, {"listeners": [listener("work", port=port)]})
    assert not is_listening(server.port())
    assert client.ask("ECHO old") == "OK old"
    with Client(port) as new:
        assert new.ask("ECHO new") == "OK new"


def test_a_port_moves_between_localhost_and_every_address(serve):
    def config(address):
        allow = ["127.0.0.0/8", "::1"]
        return {"listeners": [listener("work", address=address, port=port, allow=allow)]}

    port = free_port()
    server = serve(config("localhost"))
    client = server.connect()
    reload(server, config("*"), "listeners: added")
    for host in ("127.0.0.1", "127.0.0.2", "::1"):
        assert server.connect(host=host).ask("PING") == "OK PONG"
    reload(server, config("localhost"), "listeners: added")
    with pytest.raises(ConnectionRefusedError):
        server.connect(host="127.0.0.2")
    assert server.ask("PING") == client.ask("PING") == "OK PONG"


def test_a_listeners_verbs_apply_to_open_connections(server):
    client = server.connect()
    reload(server, {"listeners": [listener("work", verbs=["WORK"])]})
    client.send("ECHO a", "WORK 0")
    assert codes(client, 2) == ["unknown_command", "OK 1"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "empty"),
        ('{"pools": {"default": {"min_workers": 9', "line 1"),
        ('{"pools": {"default": {"min_workers": 9}}, "limts": {}}', "limits"),
        (None, "cannot read"),
    ],
    ids=["empty", "half-written", "misspelt", "deleted"],
)
def test_a_bad_file_leaves_the_old_settings_in_force_and_says_why(serve, text, cause):
    server = serve({"pools": {"default": fixed_pool(3)}})
    client = server.connect()
    if text is None:
        server.config_file.unlink()
    else:
        server.write_config(text)
    error = reload_error(server)
    assert cause in error
    server.wait_for_log(error)
    stats = client.ask_json("STATS")
    assert (stats["reload_error"], stats["pools"]["default"]["workers"]) == (error, 3)

    server.write_config({"pools": {"default": fixed_pool(4)}})
    server.wait_for_pool(workers=4)
    wait_until(lambda: server.stats()["reload_error"] is None)


@pytest.mark.parametrize("fault", ["port", "log"])
def test_a_change_that_cannot_be_made_leaves_all_the_others_unmade(server, fault):
    spare = free_port()
    with socket.create_server(("127.0.0.1", 0)) as rival:
        taken = rival.getsockname()[1]
        config = {
            "listeners": [listener("work", port=spare)],
            "pools": {"default": fixed_pool(9), "new": {}},
            "auth": {"token": "new"},
            "log": {"path": "tidepool.json/a.log" if fault == "log" else "new.log"},
        }
        if fault == "port":
            config["listeners"].append(listener("echo", port=taken))
        server.write_config(config)
        assert (str(taken) if fault == "port" else "a.log") in reload_error(server)
    assert not is_listening(spare)
    pools = server.connect().ask_json("STATS")["pools"]
    assert {name: pool["min_workers"] for name, pool in pools.items()} == {"default": 2}
    server.wait_for_log("reload failed")


def test_no_new_connection_is_refused_amid_reloads(server):
    def reload_often():
        for workers in range(3, 13):
            reload(server, {"pools": {"default": fixed_pool(workers)}})

    served = 0
    with ThreadPoolExecutor(1) as thread:
        reloading = thread.submit(reload_often)
        while not reloading.done() and served < 5000:
            assert server.ask("SLEEP 1") == "OK 1"
            served += 1
        reloading.result()
    assert served > 0
