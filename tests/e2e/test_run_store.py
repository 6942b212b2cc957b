"""The store of detached runs: across restarts, at its limits, and when it cannot be used."""

import json
import os
import resource
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from probes import child_job, code, gated_job, open_gate
from runs import ask_json, data, ids, start, start_with, status, stored_at, wait_for_state
from serving import ROOT, tidepool, wait_until

pytest_plugins = ["wine"]

COPY = {"jobs": {"copy": child_job("cat")}}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store/runs.db"


def saved_output(store):
    with closing(sqlite3.connect(store)) as database:
        return database.execute("SELECT bytes FROM pieces WHERE stream = 1").fetchall()


def expect_fault(server, words):
    reply = server.ask("START copy")
    assert code(reply) == "unavailable" and words in reply
    assert words in server.stats()["runs"]["error"]
    assert "\ntidepool_run_store_failing 1\n" in server.get("/metrics").text
    assert data(server, "RUN copy still here") == b"still here\n"


def test_after_a_crash_the_running_are_interrupted_and_the_queued_run_in_order(
    serve, tmp_path, store
):
    job = child_job("say", "so far", "wait-for", "gate", max_concurrent=1)
    server = serve(stored_at(tmp_path, {"jobs": {"a": job}}))
    running, *queued = (start(server, f"a {number}") for number in range(12))
    wait_until(lambda: saved_output(store))
    server.kill()

    job = {"command": ["tee", "-a", "order"], "max_concurrent": 1}
    server = serve(stored_at(tmp_path, {"jobs": {"a": job}}))
    assert server.ask(f"RESULT {running}") == "ERR interrupted the server ended while it ran"
    assert data(server, f"FOLLOW {running}") == b"so far"
    assert data(server, f"RESULT {queued[-1]}") == b"11\n"
    assert (server.folder / "order").read_text().split() == [str(n) for n in range(1, 12)]


def test_a_stop_finishes_the_running_and_leaves_the_queued(serve, tmp_path):
    server = serve(stored_at(tmp_path, {"jobs": {"copy": gated_job(max_concurrent=1)}}))
    running, queued = start(server, "copy"), start(server, "copy later")
    wait_for_state(server, running, "running")
    waiter = server.connect()
    waiter.send("PING", f"RESULT {queued}")
    assert waiter.line() == "OK PONG"
    server.signal(signal.SIGTERM)
    assert code(waiter.line()) == "unavailable"
    waiter.close()
    open_gate(server)
    assert server.wait() == 0

    server = serve(stored_at(tmp_path, COPY))
    assert [data(server, f"RESULT {run}") for run in (running, queued)] == [b"", b"later\n"]


def test_a_stop_past_its_deadline_interrupts_and_a_job_that_left_fails(serve, tmp_path):
    jobs = {"gone": gated_job(max_concurrent=1), "copy": gated_job(retries=1)}
    server = serve(stored_at(tmp_path, {"jobs": jobs, "limits": {"stop_timeout_ms": 0}}))
    cut, orphan, retried = (start(server, request) for request in ("gone", "gone", "copy x"))
    for run in (cut, retried):
        wait_for_state(server, run, "running")
    assert server.stop() == 0

    server = serve(stored_at(tmp_path, COPY))
    assert server.ask(f"RESULT {cut}") == "ERR interrupted the server stopped"
    assert server.ask(f"RESULT {orphan}") == "ERR failed the job gone is no longer in the config"
    assert data(server, f"RESULT {retried}") == b"x\n"


def test_ended_runs_go_after_keep_ms_and_unfinished_ones_stay(serve, tmp_path):
    server = serve(stored_at(tmp_path, {"jobs": COPY["jobs"] | {"wait": gated_job()}}, keep_ms=50))
    unfinished, ended = start(server, "wait"), start(server, "copy")
    wait_until(lambda: ids(server) == [unfinished])
    assert code(server.ask(f"RESULT {ended}")) == "bad_request"


def test_at_max_bytes_the_oldest_go_and_then_start_is_busy(serve, tmp_path):
    jobs = COPY["jobs"] | {"wait": gated_job()}
    server = serve(stored_at(tmp_path, {"jobs": jobs}, max_bytes=100_000))
    ended = []
    for _ in range(8):
        ended.append(start_with(server, "copy", b"x" * 10_000)[3:])
        assert len(data(server, f"RESULT {ended[-1]}")) == 10_000
    wait_until(lambda: ids(server)[::-1] == ended[-4:])
    assert code(start_with(server, "copy", b"x" * 100_000)) == "busy" and len(ids(server)) == 4

    replies = [start_with(server, "wait", b"x" * 30_000) for _ in range(4)]
    assert code(replies.pop()) == "busy"
    wait_until(lambda: ids(server)[::-1] == [reply[3:] for reply in replies])
    open_gate(server)
    wait_until(lambda: start_with(server, "wait", b"x" * 30_000).startswith("OK"))


def test_only_its_owner_can_read_the_store(serve, tmp_path, store):
    start(serve(stored_at(tmp_path, COPY), umask=0), "copy secret")
    assert {path.stat().st_mode & 0o77 for path in (store.parent, *store.parent.iterdir())} == {0}
    with closing(sqlite3.connect(store)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_two_servers_cannot_share_a_store(serve, tmp_path):
    config = stored_at(tmp_path, {"jobs": COPY["jobs"] | {"wait": gated_job()}})
    first = serve(config)
    run = start(first, "wait")
    wait_for_state(first, run, "running")
    second = serve(config)
    expect_fault(second, "in use by another server")
    assert status(first, run)["state"] == "running"
    first.kill()
    wait_until(lambda: second.stats()["runs"]["error"] is None)
    assert status(second, run)["state"] == "interrupted"


def test_a_result_outlasts_another_programs_lock(serve, tmp_path, store):
    config = stored_at(
        tmp_path,
        {"jobs": COPY["jobs"] | {"a": child_job("wait-for", "gate", "cat", max_concurrent=1)}},
    )
    server = serve(config)
    running, queued = start(server, "a 1"), start(server, "a 2")
    wait_for_state(server, running, "running")
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN IMMEDIATE")
        expect_fault(server, "locked by another program")
        open_gate(server)
        assert data(server, f"RESULT {running}") == b"1\n"
        assert status(server, queued)["state"] == "queued"
    assert data(server, f"RESULT {queued}") == b"2\n"
    server.kill()
    assert data(serve(config), f"RESULT {running}") == b"1\n"


def test_a_full_disk_refuses_starts_and_loses_nothing(serve, tmp_path):
    server = serve(stored_at(tmp_path, COPY))
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (600_000, resource.RLIM_INFINITY))
    content, runs = b"x" * 100_000, []
    while (reply := start_with(server, "copy", content)).startswith("OK"):
        runs.append(reply[3:])
    assert runs and code(reply) == "unavailable" and "full" in reply
    assert data(server, "RUN copy still here") == b"still here\n"

    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    runs.append(start_with(server, "copy", content)[3:])
    assert {data(server, f"RESULT {run}") for run in runs} == {content}
    assert ids(server)[::-1] == runs and server.stats()["runs"]["error"] is None


def overwrite(store, offset):
    with store.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xaa" * (store.stat().st_size - offset))


def execute(store, sql):
    with closing(sqlite3.connect(store)) as database:
        database.execute(sql)


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda store: overwrite(store, 0), "damaged"),
        (lambda store: overwrite(store, store.stat().st_size // 2), "damaged"),
        (lambda store: os.truncate(store, 10_000), "damaged"),
        (lambda store: execute(store, "PRAGMA user_version = 3"), "from a newer release"),
        (lambda store: execute(store, "PRAGMA application_id = 0"), "other program's database"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_as_it_is(serve, tmp_path, store, spoil, words):
    server = serve(stored_at(tmp_path, COPY))
    run = start(server, "copy")
    assert data(server, f"RESULT {run}") == b"" and server.stop() == 0
    spoil(store)
    before = store.read_bytes()

    server = serve(stored_at(tmp_path, COPY))
    expect_fault(server, words)
    assert code(server.ask(f"STATUS {run}")) == code(server.ask("RUNS")) == "unavailable"
    store.rename(tmp_path / "aside")
    assert data(server, f"RESULT {start(server, 'copy anew')}") == b"anew\n"
    assert server.stop() == 0 and (tmp_path / "aside").read_bytes() == before


def test_a_run_is_not_acknowledged_into_a_deleted_file(serve, tmp_path, store):
    server = serve(stored_at(tmp_path, COPY))
    data(server, f"RESULT {start(server, 'copy')}")
    shutil.rmtree(store.parent)
    run = start(server, "copy")
    server.kill()
    assert ids(serve(stored_at(tmp_path, COPY))) == [run]


def test_a_new_path_applies_once_the_old_store_has_finished(serve, tmp_path, store):
    jobs = {"jobs": {"wait": gated_job()}}
    server = serve(jobs)
    old = start(server, "wait")
    server.write_config(stored_at(tmp_path, jobs))
    server.wait_for_log("runs.path will change")
    assert ids(server) == [old]
    open_gate(server)
    wait_until(lambda: ids(server) == [])
    start(server, "wait")
    assert store.exists()


def test_the_store_of_format_1_opens_whole(serve, tmp_path, store):
    """Every release must pass this with these files as they are."""
    fixture = ROOT / "tests/fixtures"
    store.parent.mkdir()
    shutil.copy(fixture / "runs-format-1.db", store)
    wanted = json.loads((fixture / "runs-format-1.json").read_text())
    names = ["TIDEPOOL_PARAM_TITLE", "TIDEPOOL_CALLER", "TIDEPOOL_EVENT"]
    job = {"command": ["sh", "-c", f"printenv {' '.join(names)}; cat"], "params": {"title": {}}}
    server = serve(stored_at(tmp_path, {"jobs": {"report": job}}, keep_ms=100 * 365 * 86_400_000))
    for run in wanted:
        server.ask(f"RESULT {run['status']['id']}")
        assert run["status"].items() <= status(server, run["status"]["id"]).items()
        assert data(server, f"FOLLOW {run['status']['id']}").hex() == run["output"]
    assert len(ask_json(server, "RUNS")) == len(wanted)


def test_check_warns_only_where_a_chosen_max_run_cuts_a_job(tmp_path):
    def warnings(max_run_ms):
        file = tmp_path / "tidepool.json"
        jobs = {"long": child_job("hang", timeout_ms=3_600_000)}
        file.write_text(
            json.dumps({"jobs": jobs, "pools": {"default": {"max_run_ms": max_run_ms}}})
        )
        return tidepool("check", "--config", file).stderr.decode()

    assert "max_run_ms" not in warnings(300_000) + warnings(3_600_000)
    assert "jobs.long: timeout_ms (3600000) is cut" in warnings(600_000)


def test_a_service_that_may_not_write_its_runs_names_the_command_that_mends_it(new_service, wine):
    service = new_service("run-test")
    service.do("install")
    child = wine.windows_path(wine.command[1].parent / "tests/child/job_child.exe")
    service.write_config({"jobs": {"copy": {"command": [child, "cat"]}}})
    store = service.folder / "runs/runs.db"
    shutil.copy(ROOT / "tests/fixtures/runs-format-1.db", store)
    (store.parent / "runs.db-wal").mkdir()  # Wine keeps no ACLs, but denies opening this as a file.
    service.do("start")
    reply = service.ask("START copy")
    assert code(reply) == "unavailable" and reply.endswith('tidepool repair --name "run-test"')

    shutil.rmtree(store.parent)
    service.do("repair")
    assert store.parent.is_dir()
    run = service.ask("START copy hi")[3:]
    service.do("stop")
    service.do("start")
    assert service.ask(f"RESULT {run}") == "DATA 3"


def test_a_store_that_could_not_be_made_is_tried_again(serve, tmp_path, store):
    store.parent.write_text("a file in the folder's place")
    server = serve(stored_at(tmp_path, COPY))
    expect_fault(server, "it cannot be made")
    store.parent.unlink()
    wait_until(lambda: server.stats()["runs"]["error"] is None)
    assert ids(server) == []
