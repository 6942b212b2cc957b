"""Stored runs amid shortages, locks, stops and callers that ask for too much.

The simulation in tests/service tries these in every order. Here they meet the real system.
"""

import json
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing, suppress

import pytest
from calling import request, with_api
from probes import child_job, code, gated_job, open_gate
from runs import ask_json, data, ids, start, start_with, status, stored_at, wait_for_state
from scripts import save
from serving import ROOT, TIDEPOOL, fixed_pool, wait_until

COPY = {"copy": child_job("cat")}
IN_ORDER = {"command": ["sh", "-c", "until [ -e gate ]; do sleep .02; done; cat >>order"]}
ONE_AT_A_TIME = {"jobs": {"a": IN_ORDER | {"max_concurrent": 1}}}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store/runs.db"


def order_of(server):
    return [int(word) for word in (server.folder / "order").read_text().split()]


@pytest.mark.not_sanitized("UBSan needs descriptors to check a call")
def test_a_backlog_waits_out_a_shortage_of_descriptors(serve):
    server = serve(ONE_AT_A_TIME)
    runs = [start(server, f"a {number}") for number in range(30)]
    wait_for_state(server, runs[0], "running")
    _, hard = limits = resource.prlimit(server.pid, resource.RLIMIT_NOFILE)
    # All in use. With a still lower limit, poll would refuse to watch the running job's pipes.
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (4, hard))
    open_gate(server)
    server.wait_for_log("the queued runs of job a wait")
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, limits)
    assert data(server, f"RESULT {runs[-1]}") == b""
    assert order_of(server) == list(range(30))
    assert {run["attempts"] for run in ask_json(server, "RUNS")} == {1}


def test_a_run_waits_for_an_interpreter_that_fails_once_and_not_for_a_missing_one(serve, tmp_path):
    python = save(
        tmp_path,
        "python",
        """
        #!/bin/sh
        mkdir failed-once 2>/dev/null && exit 1
        exec python3 "$@"
        """,
    )
    python.chmod(0o755)
    script = save(tmp_path, "hello.py", "print('hello')")
    jobs = {
        "shaky": {"command": [str(python), str(script)], "warm": "python"},
        "missing": {"command": [str(tmp_path / "nothing")]},
    }
    server = serve({"jobs": jobs})
    assert data(server, f"RESULT {start(server, 'shaky')}") == b"hello\n"
    assert (server.folder / "failed-once").exists()
    assert code(server.ask(f"RESULT {start(server, 'missing')}")) == "failed"


def test_a_cancel_that_cannot_be_stored_says_so_and_a_stop_stores_it(serve, tmp_path, store):
    config = stored_at(tmp_path, {"jobs": {"a": gated_job(retries=3)}})
    server = serve(config)
    run = start(server, "a")
    wait_for_state(server, run, "running")
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert code(server.ask(f"CANCEL {run}")) == "unavailable"
        server.signal(signal.SIGTERM)
        server.wait_for_log("stopping")
    assert server.wait() == 0
    assert status(serve(config), run)["state"] == "cancelled"


def test_a_lock_on_the_store_does_not_reorder_runs(serve, tmp_path, store):
    server = serve(stored_at(tmp_path, ONE_AT_A_TIME))
    runs = [start(server, f"a {number}") for number in range(20)]
    wait_for_state(server, runs[0], "running")
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN IMMEDIATE")
        open_gate(server)
        server.wait_for_log("locked by another program")
    assert data(server, f"RESULT {runs[-1]}") == b""
    assert order_of(server) == list(range(20))


def test_a_stored_call_is_served_during_a_drain(serve):
    server = serve(with_api({"jobs": COPY, "limits": {"drain_ms": 600_000}}))
    server.signal(signal.SIGTERM)
    wait_until(lambda: server.get("/healthz").status == 503)
    response = request(server, "POST", "/jobs/copy", b"now", {"Idempotency-Key": "1"})
    assert (response.status, response.body) == (200, b"now")


def test_a_result_too_large_to_keep_reaches_its_waiter_and_pushes_nothing_out(serve, tmp_path):
    jobs = COPY | {"large": child_job("wait-for", "gate", "write", 0, 300_000)}
    server = serve(stored_at(tmp_path, {"jobs": jobs}, max_bytes=100_000))
    older = start(server, "copy kept")
    data(server, f"RESULT {older}")
    large = start(server, "large")
    waiter = server.connect()
    waiter.send("PING", f"RESULT {large}")
    assert waiter.line() == "OK PONG"
    open_gate(server)
    assert len(waiter.data()) == 300_000
    wait_until(lambda: "could not be kept" in (status(server, large)["error"] or ""))
    assert data(server, f"RESULT {older}") == b"kept\n"


def test_many_waiters_and_abandoned_listings_each_take_their_turn(serve):
    jobs = COPY | {
        "large": child_job("wait-for", "gate", "write", 0, 3 << 20, max_output_bytes=3 << 20)
    }
    server = serve({"jobs": jobs})
    large = start(server, "large")
    waiters = [server.connect() for _ in range(20)]
    for waiter in waiters:
        waiter.send(f"RESULT {large}")
        gone = server.connect()
        gone.send(*["RUNS ?limit=10000"] * 50)
        gone.reset()
    open_gate(server)
    wait_for_state(server, large, "ok")
    # No waiter has read a byte yet.
    assert data(server, f"RESULT {start(server, 'copy next')}") == b"next\n"
    assert {len(waiter.data()) for waiter in waiters} == {3 << 20}


def test_a_pipeline_over_many_jobs_has_one_turn(serve):
    jobs = {f"job{number}": IN_ORDER for number in range(20)}
    server = serve({"jobs": jobs, "pools": {"default": fixed_pool(1)}})
    greedy, modest = server.connect(), server.connect()
    greedy.send(*(f"RUN job{number} 0" for number in range(20)))
    server.wait_for_pool(busy=1, queued=19)
    modest.send("RUN job0 1")
    server.wait_for_pool(queued=20)
    open_gate(server)
    assert modest.data() == b""
    assert order_of(server).index(1) <= 2


@pytest.mark.not_sanitized("sanitizers reserve more addresses than the limit")
def test_a_large_output_is_read_with_no_memory_to_spare(serve):
    server = serve(
        with_api({"jobs": {"a": child_job("write", 0, 60 << 20, max_output_bytes=1 << 30)}})
    )
    run = start(server, "a")
    wait_for_state(server, run, "ok")
    with open(f"/proc/{server.pid}/statm") as pages:
        taken = int(pages.read().split()[0]) * resource.getpagesize()
    resource.prlimit(server.pid, resource.RLIMIT_AS, (taken + (4 << 20), resource.RLIM_INFINITY))
    with server.connect() as client, suppress(ConnectionError):
        client.send(f"RESULT {run}", "QUIT")
        client.read()
    resource.prlimit(server.pid, resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    assert len(request(server, "GET", f"/runs/{run}/output").body) == 60 << 20


def test_a_client_that_reads_slowly_is_not_idle(serve):
    size = 8_000_000
    job = child_job("write", 0, size, max_output_bytes=size)
    client = serve({"jobs": {"a": job}, "limits": {"idle_timeout_ms": 2000}}).connect()
    assert client.ask("RUN a") == f"DATA {size}"
    for _ in range(100):
        assert len(client.read(16_000)) == 16_000
        time.sleep(0.05)  # The client's pace.
    assert len(client.read(size - 1_600_000)) == size - 1_600_000


def test_a_backup_is_restored_as_the_manual_says_after_a_kill(serve, tmp_path, store):
    config = stored_at(tmp_path, {"jobs": COPY})
    server = serve(config)
    kept = start(server, "copy kept")
    data(server, f"RESULT {kept}")
    with closing(sqlite3.connect(store)) as live, closing(sqlite3.connect(tmp_path / "b")) as copy:
        live.backup(copy)
    for _ in range(20):
        data(server, f"RESULT {start_with(server, 'copy', b'later' * 1000)[3:]}")
    server.kill()

    assert "`runs.db*`" in (ROOT / "docs/runs.md").read_text()
    for part in list(store.parent.glob("runs.db*")):
        part.rename(tmp_path / part.name)
    shutil.copy(tmp_path / "b", store)
    server = serve(config)
    assert ids(server) == [kept] and data(server, f"RESULT {kept}") == b"kept\n"


def large_store_of_format_1(store, more):
    """The released fixture, and so many more ended runs that its migration takes a while."""
    store.parent.mkdir()
    shutil.copy(ROOT / "tests/fixtures/runs-format-1.db", store)
    with closing(sqlite3.connect(store)) as database, database:
        database.executemany(
            "INSERT INTO runs (id, job, caller, peer, event, queued_at, state, ended_at, bytes) "
            "VALUES (?, 'old', 'someone', '', '', 1e12, 'ok', 1.7e12, 512)",
            [(f"{number:032}",) for number in range(more)],
        )


def test_the_migration_survives_kills(serve, spawn, tmp_path, store):
    large_store_of_format_1(store, 30_000)
    wanted = json.loads((ROOT / "tests/fixtures/runs-format-1.json").read_text())
    config = stored_at(tmp_path, {}, keep_ms=100 * 365 * 86_400_000)
    (tmp_path / "tidepool.json").write_text(json.dumps(with_api(config)))
    log = store.with_name("runs.db-wal")

    formats = []
    for written in (1, 1 << 20, 2 << 20, 3 << 20):
        process = spawn([TIDEPOOL, "run", "--config", tmp_path / "tidepool.json"])
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline and not (log.exists() and log.stat().st_size >= written):
            assert process.poll() is None
        process.kill()
        process.wait()
        with closing(sqlite3.connect(store)) as database:
            assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            formats += database.execute("PRAGMA user_version").fetchone()
        if formats[-1] == 2:
            break

    server = serve(config)
    assert len(ids(server, "old?limit=10000")) == 10_000, formats
    assert server.stats()["runs"]["stored"] == 30_000 + len(wanted)
    for run in wanted:
        assert status(server, run["status"]["id"])["queued_at"] == run["status"]["queued_at"]


def test_a_backlog_waits_for_a_job_file_that_is_missing_at_the_start(serve, tmp_path):
    config = stored_at(tmp_path, {"job_folder": str(tmp_path / "jobs")})
    file = save(tmp_path, "jobs/a.job.json", json.dumps(gated_job(max_concurrent=1)))
    server = serve(config)
    running, queued = start(server, "a"), start(server, "a later")
    wait_for_state(server, running, "running")
    server.kill()
    file.unlink()

    server = serve(config)
    wait_for_state(server, running, "interrupted")
    save(tmp_path, "jobs/a.job.json", json.dumps(child_job("cat")))
    assert data(server, f"RESULT {queued}") == b"later\n"
