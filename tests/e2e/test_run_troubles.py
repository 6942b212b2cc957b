"""What the status page, `tidepool status` and the log say of runs, jobs and keys."""

import json
import signal
import subprocess
import sys
from datetime import date, timedelta

import pytest
from calling import key
from runs import start, stored_at, wait_for_state
from scripts import call, save
from serving import PATIENCE, TIDEPOOL, fixed_pool, listener, tidepool, wait_until
from test_status_page import history, shell


def troubles(server):
    return {one["kind"]: one for one in server.stats()["troubles"]}


def wait_for_trouble(server, kind):
    return wait_until(lambda: troubles(server).get(kind), kind)


def test_a_run_that_a_crash_interrupted_is_told_with_a_command_that_finds_it(serve, tmp_path):
    config = stored_at(tmp_path, {"jobs": {"slow": shell("sleep 100")}})
    server = serve(config)
    run = start(server, "slow")
    wait_for_state(server, run, "running")
    server.kill()
    server = serve(config)
    command = wait_for_trouble(server, "job_failing")["detail"].split(": tidepool ")[1]
    assert run.encode() in tidepool(*command.split(), "--to", server.address()).stdout
    server.wait_for_log("[warning] job slow is failing")


def test_a_failure_outlasts_a_restart_and_ends_with_a_success(serve, tmp_path):
    config = stored_at(tmp_path, {"jobs": {"check": shell(f"test -e {tmp_path}/mended")}})
    server = serve(config)
    wait_for_state(server, start(server, "check"), "failed")
    server.stop()
    server = serve(config)
    wait_for_trouble(server, "job_failing")
    assert call(server.connect(), "check").startswith("ERR failed")
    assert call(server.connect(), "check").startswith("ERR failed")
    (tmp_path / "mended").touch()
    assert call(server.connect(), "check") == b""
    wait_until(lambda: not troubles(server), "the trouble to end")


@pytest.mark.parametrize("kind", ["job_failing", "job_gone"])
def test_queued_runs_that_fail_because_their_job_changed_are_told(serve, tmp_path, kind):
    job = shell(f"until [ -e {tmp_path}/go ]; do sleep 0.05; done", max_concurrent=1)
    server = serve({"jobs": {"export": job}})
    first, queued = start(server, "export"), start(server, "export")
    wait_for_state(server, first, "running")
    changed = {"export": job | {"params": {"year": {}}}}
    server.write_config({"jobs": changed if kind == "job_failing" else {}})
    server.wait_for_log("reloaded")
    # The monitor dates the change just after that line, and ignores a run that began before.
    server.signal(signal.SIGHUP)
    server.wait_for_log("nothing changed")
    (tmp_path / "go").touch()
    wait_for_state(server, queued, "failed")
    assert "runs --job export --state failed" in wait_for_trouble(server, kind)["detail"]


def test_a_job_whose_settings_are_mended_is_no_longer_failing(serve):
    server = serve({"jobs": {"mended": shell("exit 3"), "left": shell("exit 3")}})
    for job in "mended", "left":
        call(server.connect(), job)
    wait_until(lambda: len(server.stats()["troubles"]) == 2, "both to be failing")
    server.write_config({"jobs": {"mended": shell("true"), "left": shell("exit 3")}})
    wait_until(lambda: [one["subject"] for one in server.stats()["troubles"]] == ["left"])
    assert "exit code 3" in history(server)["past_troubles"][0]["detail"]


def test_calls_that_wait_for_max_concurrent_do_not_stall_the_pool(serve):
    jobs = {"single": shell("sleep 100", max_concurrent=1)}
    server = serve({"jobs": jobs, "pools": {"default": fixed_pool(1)}})
    server.connect().send(*["RUN single"] * 4)
    wait_until(lambda: server.pool()["oldest_waiting_ms"] > 5100, "a long wait")
    assert troubles(server)["at_limit"]["detail"] == "3 waiting, and max_concurrent is 1"
    assert not {"stalled", "long_waits"} & troubles(server).keys()
    status = tidepool("status", "--to", server.address("http")).stdout.decode()
    [row] = [line.split() for line in status.splitlines() if line.startswith("single ")]
    assert (row[1], row[-1]) == ("1", "3")


def test_refusals_for_room_in_the_store_name_its_limit(serve, tmp_path):
    jobs = {"slow": shell("sleep 100", max_concurrent=1)}
    server = serve(stored_at(tmp_path, {"jobs": jobs}, max_bytes=1 << 20))
    client = server.connect()
    wait_until(lambda: client.ask("START slow " + "x" * 300_000).startswith("ERR"), "a refusal")
    assert "runs.max_bytes" in wait_for_trouble(server, "store_full")["detail"]
    assert "refusing" not in troubles(server)


def test_a_resize_by_the_config_is_the_last_change_of_size(serve):
    server = serve({"pools": {"default": fixed_pool(2)}})
    server.write_config({"pools": {"default": fixed_pool(5)}})
    server.wait_for_pool(workers=5)
    last = wait_until(lambda: history(server)["pools"]["default"]["decisions"], "the decision")[-1]
    assert (last["from"], last["to"], last["reason"]) == (2, 5, "config")


def test_a_bad_job_file_and_an_expiring_key_are_troubles(serve, tmp_path):
    file = save(tmp_path, "jobs/report.job.json", json.dumps({"comand": ["true"]}))
    keys = {"excel": key("secret", expires=str(date.today() + timedelta(days=5)))}
    server = serve({"job_folder": str(file.parent), "auth": {"keys": keys}})
    trouble = wait_for_trouble(server, "job_file_refused")
    assert trouble["subject"].endswith("report.job.json") and "comand" in trouble["detail"]
    assert troubles(server)["key_expiring"]["subject"] == "excel"
    file.write_text(json.dumps({"command": ["true"]}))
    wait_until(lambda: "job_file_refused" not in troubles(server), "the file to apply")


@pytest.mark.parametrize(
    "listeners, keys, reply",
    [
        ([listener("work", verbs=["RUN"])], {}, b"PONG"),
        ([listener("work")], {"excel": key("YOUR_KEY", jobs=["*"])}, b"PONG"),
        ([listener("api")], {}, b'"greet"'),
        ([listener("api")], {"excel": key("YOUR_KEY", jobs=["*"])}, b'"greet"'),
    ],
)
def test_the_line_to_try_works(serve, listeners, keys, reply):
    config = {"jobs": {"greet": shell("true")}, "auth": {"keys": keys}}
    server = serve(config | {"listeners": [*listeners, listener("http")]})
    line = history(server)["try"].replace("tidepool", str(TIDEPOOL), 1)
    assert reply.lower() in subprocess.check_output(line, shell=True, timeout=PATIENCE).lower()


def test_a_failed_attempt_points_at_its_stored_run_from_the_first_line_of_the_log(serve):
    server = serve({"jobs": {"slow": shell("sleep 100", timeout_ms=50), "call": shell("false")}})
    start(server, "slow")
    call(server.connect(), "call")
    server.wait_for_log("timeout_ms (50); see: tidepool runs --job slow --state interrupted")
    server.wait_for_log("exit code 1; only its caller has the error")


def test_a_failed_preload_is_a_trouble_that_names_its_module(serve, tmp_path):
    command = [sys.executable, str(save(tmp_path, "score.py", "print(1)"))]
    job = {"command": command, "warm": "python", "max_runs": 1, "preload": ["no_such_model"]}
    server = serve({"jobs": {"score": job}})
    assert "no_such_model" in wait_for_trouble(server, "cannot_start")["detail"]
    assert tidepool("status", "--check", "--to", server.address("http")).returncode == 1


def test_runs_that_wait_for_their_job_to_start_again_are_told_and_then_run(serve, tmp_path):
    source = f'#!/bin/sh\n[ -e {tmp_path}/mended ] && exec {sys.executable} "$@"'
    python = save(tmp_path, "python", source)
    python.chmod(0o755)
    job = {"command": [str(python), str(save(tmp_path, "job.py", ""))], "warm": "python"}
    server = serve({"jobs": {"export": job}})
    run = start(server, "export")
    assert "1 queued, to be tried again" in wait_for_trouble(server, "held_back")["detail"]
    (tmp_path / "mended").touch()
    wait_for_state(server, run, "ok")
    wait_until(lambda: not troubles(server), "the trouble to end")
