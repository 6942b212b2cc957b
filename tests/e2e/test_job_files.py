"""The job folder of a running server, and what `check` says of jobs."""

import json
import shutil

from calling import get_json, request, with_api
from probes import child_job, gated_job, open_gate
from runs import ask_json, ids, start, status, wait_for_state
from scripts import call
from serving import check, tidepool, wait_until

FOLDER = {"job_folder": "jobs"}


def save_job(folder, name, job):
    (folder / "jobs").mkdir(parents=True, exist_ok=True)
    draft = folder / "jobs/draft"
    draft.write_text(job if isinstance(job, str) else json.dumps(job))
    draft.replace(folder / f"jobs/{name}.job.json")


def wait_for_jobs(server, *names):
    wait_until(lambda: tuple(server.stats().get("jobs", ())) == names, f"the jobs {names}")


def troubles(server):
    return json.dumps(server.stats()["troubles"])


def test_a_wrong_job_file_is_a_trouble_while_its_last_good_version_serves(serve):
    server = serve(FOLDER)
    client = server.connect()
    save_job(server.folder, "word", child_job("arguments", "first"))
    wait_for_jobs(server, "word")

    save_job(server.folder, "word", '{"command": ["sort"],}')
    save_job(server.folder, "other", child_job("cat"))
    wait_for_jobs(server, "other", "word")
    wait_until(lambda: "word.job.json, line 1" in troubles(server), "the trouble")
    assert call(client, "word") == b"first\0"
    refused = tidepool("check", "--config", server.config_file)
    assert refused.returncode == 2 and b"trailing comma" in refused.stderr

    save_job(server.folder, "word", child_job("arguments", "second"))
    wait_until(lambda: call(client, "word") == b"second\0", "the mended job")
    wait_until(lambda: "word.job.json" not in troubles(server), "the trouble to end")


def test_queued_runs_outlast_a_deployment_that_replaces_the_folder(serve):
    server = serve(FOLDER)
    job = gated_job(max_concurrent=1, cwd="..")
    save_job(server.folder, "slow", job)
    wait_for_jobs(server, "slow")
    running = start(server, "slow")
    wait_for_state(server, running, "running")
    queued = start(server, "slow")
    attached = server.connect()
    attached.send("RUN slow")
    wait_until(lambda: len(ids(server, "slow")) == 3, "the attached run")

    shutil.rmtree(server.folder / "jobs")
    server.wait_for_log("jobs.slow: removed")
    open_gate(server)
    wait_for_state(server, running, "ok")
    assert status(server, queued)["state"] == "queued"
    save_job(server.folder, "slow", job)
    wait_for_state(server, queued, "ok")
    assert attached.data() == b""


def test_a_secret_file_is_read_again_when_it_is_saved(serve, tmp_path):
    for name in ("token", "db"):
        (tmp_path / name).write_text(f"first {name}\n")
    server = serve({**FOLDER, "auth": {"token": {"file": "../token"}}})
    job = {"command": ["printenv", "DB"], "env": {"DB": {"file": "../../db"}}}
    save_job(server.folder, "db", job)
    wait_for_jobs(server, "db")
    client = server.connect()
    assert (client.ask("AUTH first token"), call(client, "db")) == ("OK", b"first db\n")

    for name in ("token", "db"):
        (tmp_path / name).write_text(f"second {name}\n")
    wait_until(lambda: call(client, "db") == b"second db\n", "the new value")
    server.wait_for_log("auth.token: changed")
    assert server.ask("AUTH second token") == "OK"
    assert "second db" not in server.log() and "second token" not in server.log()


def test_a_param_in_later_code_fails_check_and_refuses_only_that_job(serve):
    risky = {"command": ["env", "-u", "mysql", "sh", "-c", "touch {x}"], "params": {"x": {}}}
    server = serve(with_api({"jobs": {"risky": risky, "cat": child_job("cat")}}))
    assert tidepool("check", "--config", server.config_file).returncode == 2
    wait_until(lambda: "free text inside code" in troubles(server), "the trouble")
    assert request(server, "POST", "/jobs/cat", b"a").body == b"a"
    assert b"inside code" in request(server, "POST", "/jobs/risky?x=made").body
    assert not (server.folder / "made").exists()


def test_check_warns_of_a_slip_and_refuses_a_schedule_that_cannot_run(tmp_path):
    job = child_job("arguments", "{regoin}", params={"region": {"default": "north"}})
    checked = check(tmp_path, {"jobs": {"a": job}})
    assert checked.returncode == 0 and b"did you mean {region}?" in checked.stderr

    job = child_job("arguments", "{region}", params={"region": {}})
    for schedule, advice in (
        ("0 0 30 2 *", "can never fire"),
        ("0 2 * * *", '"region" is required'),
        ([{"cron": "0 2 * * *", "params": {"region": "-r"}}], "as an option does"),
    ):
        checked = check(tmp_path, {"jobs": {"a": {**job, "schedule": schedule}}})
        assert checked.returncode == 2 and advice in checked.stderr.decode()


def test_on_failure_starts_one_run_though_the_jobs_name_each_other(serve):
    jobs = {
        "a": {"command": ["false"], "on_failure": "b"},
        "b": {"command": ["false"], "on_failure": "a"},
    }
    server = serve(with_api({"jobs": jobs}))
    server.wait_for_log("never starts another")
    start(server, "a")
    [notice] = wait_until(lambda: ask_json(server, "RUNS b?state=failed"), "the notice to fail")
    assert notice["caller"] == "on_failure"
    # A notice is stored with the failure that it tells of, so a third run would be here by now.
    assert [run["job"] for run in get_json(server, "/runs")] == ["b", "a"]
