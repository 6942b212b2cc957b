"""Runs that are seen, followed, cancelled and detached, on one life of a server."""

import random
import re
from datetime import datetime

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import child_job, code, gated_job, has_input, is_running, open_gate
from runs import ask_json, data, ids, start, start_with, status, wait_for_state
from scripts import python, save
from serving import Client, fixed_pool, listener, wait_until

pytest_plugins = ["wine"]

UNKNOWN = "0" * 32


def talker(**settings):
    """Writes "one", waits for the gate, and writes "two"."""
    return child_job("say", "one", "wait-for", "gate", "say", "two", **settings)


def test_a_detached_run_keeps_its_exact_input_and_output(serve):
    server = serve({"jobs": {"Copy": child_job("cat", max_output_bytes=1 << 20)}})
    assert data(server, "RUN copy hi") == b"hi\n" and ids(server) == []
    assert not (server.folder / "runs").exists()

    content = random.Random(1).randbytes(300_000)
    run = start_with(server, "COPY", content).removeprefix("OK ")
    assert data(server, f"RESULT {run}") == data(server, f"FOLLOW {run}") == content
    assert data(server, f"FOLLOW {run} 299990") == content[-10:]
    assert data(server, f"FOLLOW {run} 300000") == data(server, f"FOLLOW {run} {2**64 - 1}") == b""
    assert data(server, f"RESULT {start(server, 'copy a line')}") == b"a line\n"

    seen = status(server, run.upper())
    wanted = {
        "id": run,
        "job": "copy",
        "caller": None,
        "state": "ok",
        "exit_code": 0,
        "error": None,
    }
    assert wanted.items() <= seen.items()
    assert seen["queued_at"] <= seen["started_at"] <= seen["ended_at"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", seen["ended_at"])
    server.wait_for_pool(completed=3)


def test_result_is_what_run_would_have_replied(serve):
    server = serve(
        {"jobs": {"bad": child_job("fail", 3), "slow": child_job("hang", timeout_ms=50)}}
    )
    for request in ("bad no such customer", "slow"):
        assert server.ask(f"RESULT {start(server, request)}") == server.ask(f"RUN {request}")
    assert [(run["state"], run["exit_code"]) for run in ask_json(server, "RUNS")] == [
        ("interrupted", None),
        ("failed", 3),
    ]


def test_the_id_is_in_the_environment_and_the_log(serve):
    names = ["TIDEPOOL_RUN", "TIDEPOOL_PEER", "TIDEPOOL_PARAM_N"]
    server = serve({"jobs": {"env": child_job("variables", *names, params={"n": {}})}})
    detached = start(server, "env?n=a+b")
    for request in ("RUN env?n=a+b", f"RESULT {detached}"):
        run, peer, param = data(server, request).decode().splitlines()
        assert (
            re.fullmatch("[0-9a-z]{32}", run) and peer.startswith("127.0.0.1:") and param == "a b"
        )
        server.wait_for_log(f"ok (run {run}")
    assert run == detached


@pytest.mark.parametrize("verb", ["RUN", "START"])
def test_output_is_followed_as_it_is_written(serve, verb):
    server = serve({"jobs": {"talk": talker()}, "pools": {"default": fixed_pool(1)}})
    caller, follower, waiter = (server.connect() for _ in range(3))
    caller.send(f"{verb} talk")
    (run,) = wait_until(lambda: ids(server))
    waiter.send(f"RESULT {run}")
    follower.send(f"FOLLOW {run}")
    assert follower.data() == b"one"
    follower.send(f"FOLLOW {run} 3")
    assert status(server, run)["state"] == "running"
    assert not has_input(follower) and not has_input(waiter)
    open_gate(server)
    assert follower.data() == b"two" and waiter.data() == b"onetwo"
    assert data(server, f"FOLLOW {run} 6") == b""
    assert ids(server) == [run] * (verb == "START")


def test_attached_runs_are_cancelled_one_by_one(serve):
    server = serve({"jobs": {"talk": talker(max_concurrent=1)}})
    pipeline, alone = server.connect(), server.connect()
    pipeline.send(*["RUN talk"] * 3)
    wait_until(lambda: len(ids(server)) == 3 and ids(server, "?state=running"))
    alone.send("RUN talk")
    wait_until(lambda: len(ids(server)) == 4)
    fourth, third, second, first = ids(server)

    assert server.ask(f"CANCEL {fourth}") == "OK"
    assert alone.line() == "ERR interrupted it was cancelled"
    assert [server.ask(f"CANCEL {run}") for run in (second, first)] == ["OK"] * 2
    assert [pipeline.line(), pipeline.line()] == ["ERR interrupted it was cancelled"] * 2
    assert ids(server) == [third]
    open_gate(server)
    assert pipeline.data() == b"onetwo"
    assert code(server.ask(f"STATUS {third}")) == "bad_request"


@linux_only
def test_an_attached_run_goes_with_its_caller_and_a_detached_one_stays(serve):
    server = serve({"jobs": {"wait": gated_job(max_concurrent=2)}})
    caller = server.connect()
    run = caller.ask("START wait")[3:]
    caller.send("RUN wait", "RUN wait", f"RESULT {run}")
    wait_until(lambda: len(ids(server)) == 3)
    caller.reset()
    wait_until(lambda: ids(server) == [run])
    open_gate(server)
    assert data(server, f"RESULT {run}") == b""


@linux_only
def test_cancel_kills_a_stored_run_and_it_is_not_retried(serve):
    server = serve(
        {"jobs": {"tree": child_job("tree", "pid", "hang", max_concurrent=1, retries=5)}}
    )
    running, *queued = (start(server, "tree") for _ in range(8))
    wait_until((server.folder / "pid").exists)
    waiter = server.connect()
    waiter.send(f"RESULT {queued[-1]}")
    for run in (*queued, running, running):
        assert server.ask(f"CANCEL {run}") == "OK"
        assert status(server, run)["state"] == "cancelled"
    assert waiter.line() == "ERR interrupted it was cancelled"
    wait_until(lambda: not is_running(int((server.folder / "pid").read_text())))
    server.wait_for_pool(busy=0, queued=0)
    assert [run["attempts"] for run in ask_json(server, "RUNS ?state=cancelled")] == [0] * 7 + [1]


@linux_only
def test_runs_are_listed_newest_first_and_in_pages(serve):
    server = serve({"jobs": {"a": child_job("cat"), "b?": child_job("fail", 1)}})
    client = server.connect()
    client.send(*["START a", "START b?"] * 60)
    newest_first = [client.line()[3:] for _ in range(120)][::-1]
    assert ids(server) == newest_first[:100]
    assert ids(server, f"?limit=7&before={newest_first[99]}") == newest_first[100:107]
    assert ids(server, "B?") == newest_first[::2]
    wait_until(lambda: ids(server, "?state=ok") == newest_first[1::2])
    wait_until(lambda: ids(server, "b??state=failed") == newest_first[::2])
    assert ids(server, "a?state=failed") == ids(server, "nothing") == []


@linux_only
def test_bad_requests_store_nothing(serve):
    server = serve({"jobs": {"a": child_job("cat", params={"n": {"type": "integer"}})}})
    requests = ["START", "START b", "START a", "START a?n=x", f"FOLLOW {UNKNOWN} -1"]
    requests += [f"RUNS ?{bad}" for bad in ("state=done", "limit=0", "before=x", "colour=red")]
    for verb in ("STATUS", "RESULT", "FOLLOW", "CANCEL"):
        requests += [verb, f"{verb} {UNKNOWN}", f"{verb} ' or 1=1"]
    assert {code(server.ask(request)) for request in requests} == {"bad_request"}
    assert not (server.folder / "runs").exists()


@linux_only
def test_the_verbs_are_offered_as_run_is(serve):
    assert "START" not in serve().ask("HELP")
    listeners = [listener("work"), listener("work", verbs=["RUN", "status"])]
    server = serve(
        {"listeners": listeners, "jobs": {"a": child_job("cat")}, "auth": {"token": "t"}}
    )
    assert {code(server.ask(verb)) for verb in ("START a", "RUNS", "CANCEL x")} == {"unauthorized"}
    whole, limited = (server.connect(), Client(server.ports("work")[1]))
    with limited:
        assert whole.ask("AUTH t") == limited.ask("AUTH t") == "OK"
        assert re.search(r"START .*RUNS .*; jobs: a$", whole.ask("HELP"))
        assert code(limited.ask("START a")) == code(limited.ask("RUNS")) == "unknown_command"
        assert limited.ask_json(f"STATUS {whole.ask('START a')[3:]}")["job"] == "a"


@linux_only
def test_stored_runs_outwait_the_queues_limits_and_share_the_jobs(serve):
    pool = fixed_pool(4, max_queue=1, max_wait_ms=20)
    server = serve({"jobs": {"wait": gated_job(max_concurrent=1)}, "pools": {"default": pool}})
    runs = [start(server, "wait") for _ in range(30)]
    wait_for_state(server, runs[0], "running")
    assert code(server.ask("RUN wait")) == "timeout"
    assert server.stats()["runs"]["queued"] == 29 and server.pool()["queued"] <= 4
    open_gate(server)
    assert {data(server, f"RESULT {run}") for run in runs} == {b""}


@linux_only
def test_a_configured_max_run_cuts_a_stored_run(serve):
    server = serve({"jobs": {"a": child_job("hang")}, "pools": {"default": {"max_run_ms": 50}}})
    assert server.ask(f"RESULT {start(server, 'a')}") == server.ask("RUN a")
    server.wait_for_log("jobs.a: timeout_ms (60000) is cut")


@linux_only
def test_retries_back_off_and_each_attempt_is_seen(serve):
    script = "echo try $TIDEPOOL_ATTEMPT; echo oops >&2; [ $TIDEPOOL_ATTEMPT = 2 ]"
    jobs = {"flaky": {"command": ["sh", "-c", script], "retries": 5}}
    server = serve({"jobs": jobs | {"bad": child_job("fail", 3, retries=2)}})
    flaky, bad = start(server, "flaky"), start(server, "bad")
    assert data(server, f"RESULT {flaky}") == data(server, f"FOLLOW {flaky}") == b"try 2\n"
    assert [one["error"] for one in status(server, flaky)["earlier_attempts"]] == [
        "exit code 1: oops"
    ]

    assert code(server.ask(f"RESULT {bad}")) == "failed"
    seen = status(server, bad)
    assert seen["attempts"] == 3
    attempts = [*seen["earlier_attempts"], seen]
    for number, (one, following) in enumerate(zip(attempts, attempts[1:])):
        pause = datetime.fromisoformat(following["started_at"]) - datetime.fromisoformat(
            one["ended_at"]
        )
        assert pause.total_seconds() >= 2**number


@linux_only
def test_a_reload_reaches_the_runs_that_are_queued(serve):
    jobs = {name: gated_job(max_concurrent=1) for name in ("kept", "dropped")}
    server = serve({"jobs": jobs})
    kept, dropped = ([start(server, name) for _ in range(7)] for name in jobs)
    for runs in (kept, dropped):
        wait_for_state(server, runs[0], "running")
    server.write_config({"jobs": {"kept": child_job("say", "new", max_concurrent=1)}})
    for run in dropped[1:]:
        assert (
            server.ask(f"RESULT {run}") == "ERR failed the job dropped is no longer in the config"
        )
    open_gate(server)
    assert [data(server, f"RESULT {run}") for run in (dropped[0], *kept)] == [b""] * 2 + [
        b"new"
    ] * 6


def test_a_warm_script_is_followed_and_told_each_runs_id(serve, platform, tmp_path):  # noqa: F811
    script = """
        import os, time
        print(f"{os.getenv('TIDEPOOL_RUN')} {os.getenv('TIDEPOOL_ATTEMPT')}", end="", flush=True)
        while not os.path.exists("gate"):
            time.sleep(0.01)
    """
    file = ("Z:" if platform == "windows" else "") + str(save(tmp_path, "talk.py", script))
    job = {"command": [python(platform), file], "warm": "python", "max_concurrent": 1}
    server = serve({"jobs": {"talk": job}})
    cancelled, run = start(server, "talk"), start(server, "talk")
    for one in (cancelled, run):
        assert data(server, f"FOLLOW {one}") == f"{one} 1".encode()
        assert server.ask(f"CANCEL {cancelled}") == "OK"
    open_gate(server)
    assert data(server, f"RESULT {run}") == f"{run} 1".encode()
    attached, attempt = data(server, "RUN talk").decode().split()
    assert attached > run and attempt == "None"
