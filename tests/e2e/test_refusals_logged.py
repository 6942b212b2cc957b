"""That the log names who was refused what, and that a key which cannot work is not silent."""

import re

from calling import bearer, key, request, start, with_api
from probes import child_job, code, codes
from serving import listener, tidepool

JOBS = {"cat": child_job("cat"), "wipe": child_job("cat")}
KEYS = {
    "owner": key("o", jobs=["cat"]),
    "watcher": key("w", jobs=["cat"], see_runs="all"),
}


def refusals(server):
    return re.findall(r"refused (.*) from 127\.0\.0\.1:\d+: (.*)", server.log())


def test_a_refused_cancel_is_logged_in_either_protocol(serve):
    server = serve(with_api({"jobs": JOBS, "auth": {"keys": KEYS}}))
    run = start(server, "/jobs/cat", headers=bearer("o"))
    client = server.connect()
    client.send("AUTH w", f"CANCEL {run}")
    assert codes(client, 2) == ["OK", "unauthorized"]
    assert request(server, "DELETE", f"/runs/{run}", headers=bearer("w")).status == 403
    assert request(server, "GET", f"/runs/{run}/output?ticket=private").status == 403
    server.wait_for_log("its ticket is wrong")
    line = "key watcher", f"it may not cancel another caller's run {run}"
    assert refusals(server)[:-1] == [line, line] and "private" not in server.log()


def test_a_connection_whose_secret_was_removed_is_logged_by_its_name(serve):
    server = serve({"jobs": JOBS, "auth": {"keys": KEYS, "token": "t"}})
    stranger, with_token, with_key = (server.connect() for _ in range(3))
    assert (with_token.ask("AUTH t"), with_key.ask("AUTH w")) == ("OK", "OK")
    server.write_config({"jobs": JOBS, "auth": {"keys": {"owner": KEYS["owner"]}}})
    server.wait_for_log("reloaded: auth.keys.watcher: removed")
    for client, line in (stranger, "RUN cat"), (with_token, "STATS"), (with_key, "RUN cat private"):
        assert code(client.ask(line)) == "unauthorized"
    server.wait_for_log("before RUN cat")
    assert refusals(server) == [
        ("the token", "it was removed, changed or expired before STATS"),
        ("key watcher", "it was removed, changed or expired before RUN cat"),
    ]


def test_log_requests_names_the_key_that_signs_in_and_the_job_that_is_refused(serve):
    listeners = [listener("work", log_requests=True)]
    server = serve({"listeners": listeners, "jobs": JOBS, "auth": {"keys": KEYS}})
    client = server.connect()
    client.send("RUN cat", "AUTH o", "start WIPE?a=private", "RUN private", "AUTH w", "QUIT")
    client.read()
    server.wait_for_log("request QUIT")
    assert re.findall(r"request (.*) from \S+ with (.*): (\w+) after", server.log())[:-1] == [
        ("RUN cat", "no key", "unauthorized"),
        ("AUTH", "key owner", "ok"),
        ("START wipe", "key owner", "unauthorized"),
        ("RUN", "key owner", "bad_request"),
        ("AUTH", "key watcher", "ok"),
    ]
    assert "private" not in server.log()


def test_key_new_warns_of_a_date_that_is_past():
    for day, is_past in ("2020-01-01", True), ("2999-01-01", False):
        made = tidepool("key", "new", "a", "--expires", day)
        assert made.returncode == 0 and (b"already expired" in made.stderr) == is_past
