"""Scheduled runs and notices of failure. tests/service has the clock changes, on a fake clock."""

import json
import sqlite3
from contextlib import closing

from calling import bearer, get_json, key, with_api
from probes import child_job, gated_job
from runs import ask_json, data, ids, start, status, stored_at, wait_for_state
from serving import wait_until

pytest_plugins = ["wine"]

NEW_YEAR = "0 0 1 1 *"


def schedule_of(server, job="nightly"):
    return server.stats()["jobs"][job]["schedules"][0]


def stay_down_for_years(server, tmp_path):
    """Kills it, and makes the store say that it was last up three years ago."""
    store = tmp_path / "store/runs.db"

    def knows_a_schedule():
        with closing(sqlite3.connect(store)) as database:
            has_table = database.execute("PRAGMA user_version").fetchone() != (0,)
            return has_table and database.execute("SELECT 1 FROM schedules").fetchone()

    wait_until(lambda: store.exists() and knows_a_schedule())
    server.kill()
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE schedules SET settled_until = settled_until - 3 * 366 * 86400000")


def test_one_run_makes_up_for_downtime_and_no_key_owns_it(serve, tmp_path):
    schedule = [{"cron": NEW_YEAR, "params": {"region": "north"}}]
    job = child_job("arguments", "{region}", params={"region": {}}, schedule=schedule)
    config = stored_at(tmp_path, {"jobs": {"nightly": job}})
    server = serve(config)
    assert ids(server) == []
    stay_down_for_years(server, tmp_path)

    server = serve(config)
    (run,) = wait_until(lambda: ask_json(server, "RUNS ?state=ok"))
    assert (run["caller"], run["params"]) == ("schedule", {"region": "north"})
    assert data(server, f"RESULT {run['id']}") == b"north\0"
    server.kill()

    keys = {"schedule": key("named", jobs=["*"]), "lead": key("lead", jobs=["*"], see_runs="all")}
    server = serve(with_api(config | {"auth": {"keys": keys}}))
    wait_until(lambda: schedule_of(server)["last_state"] == "ok")
    assert len(get_json(server, "/runs", bearer("lead"))) == 1
    assert get_json(server, "/runs", bearer("named")) == []


def test_a_changed_schedule_owes_nothing(serve, tmp_path):
    def config(cron):
        return stored_at(tmp_path, {"jobs": {"nightly": child_job("cat", schedule=cron)}})

    stay_down_for_years(serve(config(NEW_YEAR)), tmp_path)
    server = serve(config("0 0 1 jul *"))
    by_hand = start(server, "nightly")
    wait_for_state(server, by_hand, "ok")
    assert ids(server) == [by_hand]


def notices(server):
    return ask_json(server, "RUNS notify?state=ok")


def test_a_failure_is_told_once_after_its_last_retry_and_also_across_a_kill(serve, tmp_path):
    jobs = {
        "fails": child_job("fail", 3, retries=1, on_failure="notify"),
        "answers": child_job("fail", 4, exit_codes={"4": 404}, on_failure="notify"),
        "waits": gated_job(on_failure="notify"),
        "notify": child_job("cat"),
    }
    config = stored_at(tmp_path, {"jobs": jobs})
    server = serve(config)
    answered, cancelled, killed = (start(server, job) for job in ("answers", "waits", "waits"))
    assert server.ask(f"CANCEL {cancelled}").startswith("OK")
    wait_for_state(server, answered, "failed")
    failed = start(server, "fails no such table")
    (notice,) = wait_until(lambda: notices(server))
    assert notice["caller"] == "on_failure"
    assert json.loads(data(server, f"RESULT {notice['id']}")) == status(server, failed)
    assert status(server, failed)["attempts"] == 2

    wait_for_state(server, killed, "running")
    server.kill()
    server = serve(config)
    wait_until(lambda: len(notices(server)) == 2)
    told = json.loads(data(server, f"RESULT {notices(server)[0]['id']}"))
    assert (told["id"], told["state"]) == (killed, "interrupted")
    assert len(ids(server, "notify")) == 2


def test_the_installed_service_fires_a_schedule_and_tells_of_its_failure(new_service, wine):
    child = wine.windows_path(wine.command[1].parent / "tests/child/job_child.exe")
    jobs = {
        "often": {"command": [child, "fail", "3"], "schedule": "* * * * *", "on_failure": "notify"},
        "notify": {"command": [child, "cat"]},
    }
    service = new_service("schedule-test")
    service.do("install")
    service.write_config({"jobs": jobs})
    service.do("start")
    with service.connect() as client:
        notice = wait_until(lambda: client.ask_json("RUNS notify?state=ok"), timeout=120)[-1]
        client.send(f"RESULT {notice['id']}")
        told = json.loads(client.data())
    assert (told["job"], told["caller"], told["exit_code"]) == ("often", "schedule", 3)
    assert told["queued_at"][17:19] < "30"
    assert "often" in service.do("status")
