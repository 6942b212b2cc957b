"""What is kept of attached runs, and who may see it."""

import json
import sqlite3
from contextlib import closing

from calling import bearer, get_json, key, problem, request, with_api
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import child_job, code, gated_job, open_gate
from runs import ask_json, data, ids, start, status, stored_at, wait_for_state
from serving import wait_until

pytest_plugins = ["wine"]

PARAMS = {"region": {}, "password": {"secret": True, "required": False}}


def stored(server):
    return server.stats()["runs"]["stored"]


def test_a_call_is_found_again_with_its_params_output_and_evidence(serve, tmp_path):
    jobs = {
        "report": child_job("tee", history=True, params=PARAMS),
        "broken": child_job("fail", 3, history=True),
        "plain": child_job("cat"),
    }
    config = stored_at(tmp_path, {"jobs": jobs})
    server = serve(config)
    assert data(server, "RUN plain forgotten") == b"forgotten\n"
    assert not (tmp_path / "store").exists()
    assert data(server, "RUN report?region=north&password=hunter22 sums") == b"sums\n"
    assert code(server.ask("RUN broken no such table")) == "failed"
    assert server.stop() == 0

    server = serve(config)
    broken, report = ask_json(server, "RUNS")
    assert (report["state"], report["detached"]) == ("ok", False)
    assert report["params"] == {"region": "north", "password": None}
    assert data(server, f"RESULT {report['id']}") == b"sums\n"
    assert broken["exit_code"] == 3 and "no such table" in broken["error"]


def test_a_call_that_a_kill_cuts_short_is_interrupted_and_not_run_again(serve, tmp_path):
    config = stored_at(tmp_path, {"jobs": {"a": gated_job(history=True, retries=2)}})
    server = serve(config)
    server.connect().send("RUN a")
    wait_until(lambda: stored(server) == 1)
    server.kill()
    server = serve(config)
    wait_until(lambda: ids(server, "?state=interrupted"))
    assert status(server, ids(server)[0])["attempts"] == 1


@linux_only
def test_a_locked_store_neither_fails_a_call_nor_loses_it(serve, tmp_path):
    server = serve(stored_at(tmp_path, {"jobs": {"a": child_job("cat", history=True)}}))
    data(server, "RUN a first")
    wait_until(lambda: stored(server) == 1)
    with closing(sqlite3.connect(tmp_path / "store/runs.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert [data(server, f"RUN a {n}") for n in range(5)] == [b"%d\n" % n for n in range(5)]
        assert len(ids(server)) == 6
    wait_until(lambda: stored(server) == 6)


@linux_only
def test_a_secret_param_leaves_no_trace_in_the_store_once_its_run_has_ended(serve, tmp_path):
    job = child_job("wait-for", "gate", "variables", "TIDEPOOL_PARAM_REGION", params=PARAMS)
    server = serve(stored_at(tmp_path, {"jobs": {"a": job}}))

    def is_on_disk():
        return any(b"hunter22" in file.read_bytes() for file in tmp_path.glob("store/runs.db*"))

    run = server.ask("START a?region=north&password=hunter22")[3:]
    assert is_on_disk()
    open_gate(server)
    assert data(server, f"RESULT {run}") == b"north\n"
    wait_until(lambda: not is_on_disk())


@linux_only
def test_see_runs_shows_other_callers_runs_of_its_jobs_and_cancels_none(serve):
    keys = {
        "analyst": key("analyst", jobs=["*"]),
        "lead": key("lead", jobs=["shared"], see_runs="all"),
        "other": key("other", jobs=["*"]),
    }
    jobs = {name: gated_job() for name in ("shared", "private")}
    server = serve(with_api({"jobs": jobs, "auth": {"keys": keys}}))
    detach = bearer("analyst") | {"Prefer": "respond-async"}
    shared, private = (
        json.loads(request(server, "POST", f"/jobs/{job}", b"", detach).body)["id"] for job in jobs
    )

    assert [run["id"] for run in get_json(server, "/runs", bearer("lead"))] == [shared]
    assert get_json(server, f"/runs/{shared}", bearer("lead"))["caller"] == "analyst"
    assert problem(request(server, "GET", f"/runs/{private}", None, bearer("lead")))[0] == 404
    assert problem(request(server, "DELETE", f"/runs/{shared}", None, bearer("lead")))[0] == 403
    assert get_json(server, "/runs", bearer("other")) == []
    assert get_json(server, f"/runs/{shared}", bearer("analyst"))["state"] != "cancelled"


@linux_only
def test_a_listing_leaves_out_what_is_long(serve):
    params = {"region": {}, "notes": {"type": "text"}}
    command = ["sh", "-c", "cd $TIDEPOOL_OUT; touch $(seq 30)", "{@out}"]
    server = serve({"jobs": {"a": {"command": command, "params": params}}})
    data(server, f"RUN a?region=north&notes={'x' * 4090}")
    (listed,) = ask_json(server, "RUNS")
    whole = status(server, listed["id"])
    assert (len(listed["params"]), len(listed["files"])) == (1, 20)
    assert (len(whole["params"]), len(whole["files"])) == (2, 30)


@linux_only
def test_a_queued_runs_secret_is_not_shown_when_its_job_stops_hiding_it(serve):
    def config(password):
        job = child_job("wait-for", "gate", "fail", 1, max_concurrent=1)
        return {"jobs": {"a": job | {"params": {"password": password}}}}

    server = serve(config({"secret": True}))
    running, queued = (start(server, "a?password=hunter22") for _ in range(2))
    wait_for_state(server, running, "running")
    server.write_config(config({"type": "integer"}))
    server.wait_for_log("reloaded: jobs.a")
    assert "takes a whole number" in server.ask("START a?password=x")
    open_gate(server)
    wait_for_state(server, queued, "failed")
    assert status(server, queued)["error"] == 'the param "password" is no longer a secret'
