"""Configured programs, run for clients."""

import json
import random
import re

import pytest
from examples import blocks, configs, replay
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import (
    child_job,
    code,
    descriptors,
    framed,
    gated_job,
    is_running,
    of_each_thread,
    open_gate,
    wait_for_connections,
)
from serving import TIDEPOOL, fixed_pool, tidepool, wait_until

pytest_plugins = ["wine"]


def run(server, request):
    client = server.connect()
    client.send(request)
    return client.data()


def grandchild(server):
    pid_file = server.folder / "pid"
    wait_until(pid_file.exists, "the job's own child")
    return int(pid_file.read_text())


def children(server):
    return " ".join(of_each_thread(server, "children")).split()


@linux_only
def test_the_first_example_in_the_docs(serve):
    replay(blocks("jobs.md", "console")[0], TIDEPOOL, serve(configs("jobs.md")[0]))


def test_input_and_output_are_exact(serve):
    server = serve({"jobs": {"Copy": child_job("cat")}})
    assert run(server, "RUN copy") == b""
    assert run(server, "run COPY  two words ") == b" two words \n"
    data = random.Random(1).randbytes(1_000_000)
    client = server.connect()
    client.write(framed(b"RUN copy " + data))
    assert client.data() == data
    sent = tidepool("send", "--to", server.address(), "--file", "-", "RUN", "copy", stdin=data)
    assert sent.stdout == data


def test_there_is_no_shell_and_client_text_is_never_an_argument(serve):
    arguments = ["a b", "", '"quoted"', "trailing\\", "$HOME", "*", "é;|&"]
    server = serve({"jobs": {"show": child_job("arguments", *arguments)}})
    assert run(server, "RUN show --extra $(word)").decode().split("\0")[:-1] == arguments


def test_a_job_has_its_folder_and_variables(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    (tmp_path / "数据 folder").mkdir()
    jobs = {
        "here": child_job("folder"),
        "there": child_job("folder", cwd="../数据 folder"),
        "variables": child_job("variables", "Colour", "LC_ALL", env={"Colour": "grün"}),
    }
    server = serve({"jobs": jobs})
    assert run(server, "RUN here").decode() == server.folder.name
    assert run(server, "RUN there").decode() == "数据 folder"
    assert run(server, "RUN variables").decode().splitlines() == ["grün", "C.UTF-8"]


@linux_only
def test_a_job_inherits_no_socket_or_log(serve):
    script = "ls -l /proc/$$/fd"
    listing = run(serve({"jobs": {"files": {"command": ["sh", "-c", script]}}}), "RUN files")
    assert re.findall(rb" (\d+) -> ", listing) == [b"0", b"1", b"2"]
    assert b"tidepool.log" not in listing and b"console.txt" not in listing


def test_each_outcome_has_its_reply_and_a_log_line_without_the_input(serve):
    jobs = {
        "copy": child_job("cat"),
        "fail": child_job("fail", 3),
        "slow": child_job("hang", timeout_ms=100),
        "wordy": child_job("write", 0, 1_000_000, max_output_bytes=1000),
        "gone": {"command": ["./not-there"]},
    }
    server = serve({"jobs": jobs, "log": {"level": "debug"}})
    client = server.connect()
    assert client.ask("HELP").endswith("jobs: copy, fail, gone, slow, wordy")
    client.send(*(f"RUN {name} private" for name in jobs))
    assert client.data() == b"private\n"
    assert client.line() == "ERR failed exit code 3: private"
    assert client.line() == "ERR interrupted the job ran for timeout_ms (100)"
    assert client.line() == "ERR interrupted the job wrote more than max_output_bytes (1000)"
    assert client.line().startswith("ERR failed cannot start ")

    peer = "%s:%d" % client.socket.getsockname()
    server.stop()
    outcomes = dict(re.findall(rf"job (\w+) for {peer} took \d+ ms: (\w+)", server.log()))
    assert outcomes == dict(
        copy="ok", fail="failed", slow="interrupted", wordy="interrupted", gone="failed"
    )
    assert "private" not in server.log()


def test_a_job_that_ignores_its_input_and_fills_both_pipes_finishes(serve):
    server = serve({"jobs": {"deaf": child_job("write", 500_000, 500_000)}})
    assert run(server, "RUN deaf " + "x" * 500_000) == b"o" * 500_000


@pytest.mark.parametrize(
    "then, settings, reply",
    [
        (["cat"], {}, "DATA 0"),
        (["hang"], {"timeout_ms": 2000}, "interrupted"),
        (["write", 0, 500_000], {"max_output_bytes": 10}, "interrupted"),
    ],
    ids=["exit", "timeout", "output"],
)
@linux_only
def test_the_end_of_a_run_kills_the_tree(serve, then, settings, reply):
    server = serve({"jobs": {"tree": child_job("tree", "pid", *then, **settings)}})
    assert code(server.ask("RUN tree")) == reply
    wait_until(lambda: not is_running(grandchild(server)), "the tree to die")


@pytest.mark.parametrize("cause", ["reset", "stop"])
@linux_only
def test_a_reset_or_a_stop_kills_the_tree(serve, cause):
    jobs = {"tree": child_job("tree", "pid", "hang")}
    server = serve({"jobs": jobs, "limits": {"stop_timeout_ms": 100}})
    client = server.connect()
    client.send("RUN tree")
    tree = [grandchild(server), *children(server)]
    assert len(tree) == 2 and all(map(is_running, tree))
    if cause == "reset":
        client.reset()
    else:
        assert server.stop() == 0
        assert code(client.line()) == "interrupted"
    wait_until(lambda: not any(map(is_running, tree)), "the tree to die")


@linux_only
def test_many_runs_leave_no_zombie_or_descriptor(serve):
    jobs = {"copy": child_job("cat"), "slow": child_job("hang", timeout_ms=5)}
    server = serve({"jobs": jobs, "pools": {"default": fixed_pool(8)}})
    client = server.connect()
    wait_for_connections(server, 1)
    before = descriptors(server)
    client.send(*(f"RUN copy {number}\nRUN slow" for number in range(100)))
    for number in range(100):
        assert client.data() == b"%d\n" % number
        assert code(client.line()) == "interrupted"
    server.wait_for_pool(busy=0)  # The reply does not wait for a program that is slow to go.
    assert children(server) == []
    wait_until(lambda: descriptors(server) <= before, "descriptors to be closed")


@linux_only
def test_max_concurrent_holds_requests_in_the_queue_and_not_on_workers(serve):
    jobs = {"gated": gated_job(max_concurrent=2)}
    server = serve({"jobs": jobs, "pools": {"default": fixed_pool(3)}})
    clients = [server.connect() for _ in range(10)]
    for client in clients:
        client.send("RUN gated")
    server.wait_for_pool(busy=2, queued=8)
    assert server.ask("ECHO free worker") == "OK free worker"
    wait_until(lambda: len(children(server)) == 2, "two programs")
    open_gate(server)
    assert [client.data() for client in clients] == [b""] * 10


def test_a_pool_grows_for_waiting_jobs_and_stops_at_max_concurrent(serve):
    server = serve({"jobs": {"gated": gated_job(max_concurrent=12)}})
    server.connect().send(*["RUN gated"] * 200)
    server.wait_for_pool(busy=12, queued=188)
    assert server.pool()["workers"] <= 24
    open_gate(server)
    server.wait_for_pool(completed=200)


@pytest.mark.parametrize(
    "program, advice",
    [("no-such-program", "is not on PATH"), ("report.ps1", '"-NoProfile", "-NonInteractive"')],
)
def test_check_reports_a_program_that_cannot_run(tmp_path, program, advice):
    config = tmp_path / "tidepool.json"
    config.write_text(json.dumps({"jobs": {"report": {"command": [program]}}}))
    result = tidepool("check", "--config", config)
    assert result.returncode == 2
    assert "jobs.report" in result.stderr.decode() and advice in result.stderr.decode()
