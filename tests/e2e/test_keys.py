"""Keys and webhooks, on the work port and the api."""

import base64
import hmac
import json
import re

import pytest
from calling import (
    bearer,
    get_json,
    key,
    output_at_end,
    problem,
    raw,
    read_response,
    request,
    start,
    with_api,
)
from probes import child_job, code
from serving import check, listener, tidepool

JOBS = {"who": child_job("variables", "TIDEPOOL_CALLER"), "cat": child_job("cat")}
KEYS = {
    "excel": key("excel-secret", jobs=["who"], verbs=["ECHO"]),
    "admin": key("admin-secret", jobs=["*"], verbs=["*"]),
}
EXCEL, ADMIN = bearer("excel-secret"), bearer("admin-secret")


def guarded(keys=KEYS, **auth):
    return with_api({"jobs": JOBS, "auth": {"keys": keys, **auth}})


def signed_in(server, secret):
    client = server.connect()
    assert client.ask(f"AUTH {secret}") == "OK"
    return client


def test_a_new_key_works_as_it_is_printed_and_its_secret_is_kept_nowhere(serve):
    printed = tidepool("key", "new", "Büro", "--jobs", "who,cat").stdout.decode()
    secret = re.search(r"^tp_[0-9a-f]{64}$", printed, re.MULTILINE)[0]
    auth = json.loads("{" + printed[printed.index('"auth"') :] + "}")
    server = serve(with_api({"jobs": JOBS, **auth}))
    basic = {"Authorization": "Basic " + base64.b64encode(f"any:{secret}".encode()).decode()}
    for headers in (bearer(secret), basic):
        assert request(server, "POST", "/jobs/who", headers=headers).body.decode() == "büro\n"
    server.wait_for_log("büro")
    assert secret not in server.log() + server.config_file.read_text()
    assert secret not in tidepool("key", "new", "Büro").stdout.decode()


def test_a_key_opens_only_what_it_lists(serve):
    server = serve(guarded())
    client = signed_in(server, "excel-secret")
    client.send("RUN who")
    assert client.data() == b"excel\n"
    assert client.ask("ECHO yes") == "OK yes"
    for forbidden in ("RUN cat", "START cat", "SLEEP 1", "STATS"):
        assert code(client.ask(forbidden)) == "unauthorized"
    assert client.ask("HELP").endswith("jobs: who") and "cat" not in client.ask("HELP cat")

    assert problem(request(server, "POST", "/jobs/cat", headers=EXCEL)) == (403, "unauthorized")
    assert problem(request(server, "POST", "/verbs/WORK", b"1", EXCEL)) == (403, "unauthorized")
    assert [job["name"] for job in get_json(server, "/jobs", EXCEL)] == ["who"]
    assert "/jobs/cat" not in get_json(server, "/openapi.json", EXCEL)["paths"]
    for path in ("/jobs/who", "/jobs/nothing", "/openapi.json"):
        response = request(server, "POST", path)
        assert problem(response) == (401, "unauthorized")
        assert response.headers["WWW-Authenticate"].startswith("Basic")
    assert code(server.ask("RUN who")) == "unauthorized"


def test_pipelined_requests_keep_their_own_keys(serve):
    client = serve(guarded()).connect()
    client.send("AUTH excel-secret", "RUN who", "AUTH admin-secret", "RUN who")
    assert [client.line(), client.data()] == ["OK", b"excel\n"]
    assert [client.line(), client.data()] == ["OK", b"admin\n"]


def test_a_key_sees_only_its_own_runs_and_the_token_sees_all(serve):
    server = serve(guarded(token="the-token"))
    mine = start(server, "/jobs/who", headers={**EXCEL, "Idempotency-Key": "1"})
    theirs = start(server, "/jobs/who", headers={**ADMIN, "Idempotency-Key": "1"})
    assert output_at_end(server, mine, EXCEL) == b"excel\n"
    assert [run["caller"] for run in get_json(server, "/runs", EXCEL)] == ["excel"]
    assert len(get_json(server, "/runs", bearer("the-token"))) == 2
    for method, rest in (
        ("GET", ""),
        ("DELETE", ""),
        ("GET", "/output"),
        ("GET", "/output?follow"),
    ):
        assert request(server, method, f"/runs/{theirs}{rest}", headers=EXCEL).status == 404
    client = signed_in(server, "excel-secret")
    for verb in ("STATUS", "RESULT", "FOLLOW", "CANCEL"):
        assert code(client.ask(f"{verb} {theirs}")) == "bad_request"


def test_removing_a_key_shuts_out_its_open_connections(serve):
    server = serve(guarded())
    excel, admin = signed_in(server, "excel-secret"), signed_in(server, "admin-secret")
    kept_alive = server.connect("api")
    call = raw("POST /verbs/ECHO HTTP/1.1", "Authorization: Bearer excel-secret", body=b"x")
    kept_alive.write(call)
    assert read_response(kept_alive) == (200, b"x")

    server.write_config(guarded({"admin": KEYS["admin"]}))
    server.wait_for_log("auth.keys.excel: removed")
    assert code(excel.ask("ECHO x")) == "unauthorized"
    kept_alive.write(call)
    assert read_response(kept_alive)[0] == 401
    assert admin.ask("ECHO x") == "OK x"

    server.write_config(guarded({}))
    server.wait_for_log("auth.keys.admin: removed")
    assert code(admin.ask("ECHO x")) == "unauthorized"


@pytest.mark.parametrize(
    "config, advice",
    [
        ({"listeners": [listener("api", address="*")], "jobs": JOBS}, "tidepool key new"),
        (guarded({"a": {"sha256": "the secret itself"}}), "64 hex digits"),
        (guarded({"a": key("")}), "empty secret"),
        (guarded({"a": key("x"), "b": key("x")}), "the same secret"),
        (guarded({"a": key("x", jobs=["whoo"])}), '"who"'),
        (guarded({"Webhook": key("x")}), "choose another"),
        ({"jobs": {"a": child_job("cat", webhook={"secret": ""})}}, "anyone could sign"),
        ({"jobs": {"a": child_job("cat", content_type="a/b\r\nX: y")}}, "not a media type"),
    ],
)
def test_check_names_a_mistake(tmp_path, config, advice):
    result = check(tmp_path, config)
    assert result.returncode == 2 and advice in result.stderr.decode()


def test_check_accepts_a_key_in_place_of_the_token_and_hides_a_webhooks_secret(tmp_path):
    jobs = {**JOBS, "hook": child_job("cat", webhook={"secret": "swordfish"})}
    config = {**guarded(), "listeners": [listener("api", address="*")], "jobs": jobs}
    result = check(tmp_path, config)
    assert result.returncode == 0 and b"swordfish" not in result.stdout


def hooks(**auth):
    def hook(**settings):
        variables = ("variables", "TIDEPOOL_EVENT", "TIDEPOOL_CALLER")
        return child_job(*variables, webhook={"secret": "swordfish", **settings})

    jobs = {
        "github": hook(),
        "gitea": hook(header="X-Gitea-Signature"),
        "gitlab": hook(header="X-Gitlab-Token"),
    }
    return with_api({"jobs": {**JOBS, **jobs}, "auth": auth})


BODY = '{"pusher": "Zoë"}'.encode()
SIGNATURE = hmac.new(b"swordfish", BODY, "sha256").hexdigest()
GITHUB = {"X-Hub-Signature-256": f"sha256={SIGNATURE}", "X-GitHub-Event": "push"}


@pytest.mark.parametrize(
    "job, headers",
    [
        ("github", {**GITHUB, "X-GitHub-Delivery": "1"}),
        (
            "gitea",
            {"X-Gitea-Signature": SIGNATURE, "X-Gitea-Event": "push", "X-Gitea-Delivery": "1"},
        ),
        (
            "gitlab",
            {"X-Gitlab-Token": "swordfish", "X-Gitlab-Event": "push", "Idempotency-Key": "1"},
        ),
    ],
)
def test_a_delivery_runs_once_also_across_a_restart(serve, tmp_path, job, headers):
    config = {**hooks(token="the-token"), "runs": {"path": str(tmp_path / "runs/runs.db")}}
    runs = set()
    for _ in range(2):
        server = serve(config)
        response = request(server, "POST", f"/jobs/{job}", BODY, headers)
        assert response.status == 202
        runs.add(run := json.loads(response.body)["id"])
        assert output_at_end(server, run, bearer("the-token")) == b"push\nwebhook\n"
        assert server.stop() == 0
    assert len(runs) == 1


def test_a_signature_opens_its_job_for_its_body_and_nothing_else(serve):
    server = serve(hooks(keys=KEYS))
    assert problem(request(server, "POST", "/jobs/github", BODY + b" ", GITHUB))[0] == 401
    assert problem(request(server, "POST", "/jobs/github?x=1", BODY, GITHUB))[0] == 400
    for path in ("/jobs/cat", "/jobs/gitea", "/runs"):
        assert problem(request(server, "POST", path, BODY, GITHUB))[0] == 401
    ping = {**GITHUB, "X-GitHub-Event": "ping"}
    assert request(server, "POST", "/jobs/github", BODY, ping).status == 200
    assert get_json(server, "/runs", ADMIN) == [] and server.pool()["completed"] == 0
    assert request(server, "POST", "/jobs/github", headers=ADMIN).body.endswith(b"admin\n")


def test_a_webhooks_job_is_not_open_just_because_the_listener_is(serve):
    server = serve(hooks())
    for headers in ({}, bearer("anything")):
        assert problem(request(server, "POST", "/jobs/github", BODY, headers))[0] == 401
