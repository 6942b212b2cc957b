"""The api listener: HTTP as clients speak it, and what each route means."""

import json
import subprocess

import pytest
from calling import (
    get_json,
    output_at_end,
    problem,
    raw,
    read_head,
    read_response,
    request,
    start,
    with_api,
)
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import child_job, gated_job, occupy, open_gate
from scripts import python, tool
from serving import fixed_pool, wait_until

pytest_plugins = ["wine"]

JOBS = {
    "cat": child_job("cat"),
    "fail": child_job("fail", 3),
    "gated": gated_job(),
    "late": child_job("hang", timeout_ms=50),
    "later": child_job("cat", detach=True),
    "größe": child_job(
        "arguments",
        "{top}",
        "{title}",
        "{format}",
        params={
            "top": {"type": "integer", "min": 1, "max": 9, "default": 5},
            "title": {"description": "Heads the table"},
            "format": {"choices": ["csv", "json"], "default": "csv"},
            "verbose": {"type": "flag"},
        },
        get=True,
        content_type="text/csv",
    ),
}
SIZES = "/jobs/gr%C3%B6%C3%9Fe"


@pytest.fixture
def api(serve):
    return serve(with_api({"jobs": JOBS}))


def test_a_job_gets_the_body_and_the_params_and_gives_its_output(api):
    everything = bytes(range(256)) * 400
    response = request(api, "POST", "/jobs/CAT", everything)
    assert (response.status, response.body) == (200, everything)
    assert response.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    api.wait_for_log(response.headers["Tidepool-Run"])

    response = request(api, "GET", SIZES + "?title=a+b%26%E6%9D%8E&top=7")
    assert response.body.decode().split("\0") == ["7", "a b&李", "csv", ""]
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8"


@linux_only
def test_each_error_has_its_status_and_code(api):
    expected = {
        ("POST", SIZES + "?title=x&top=10"): (400, "bad_request"),
        ("POST", "/jobs/cat?%0D%0ASet-Cookie:x=1"): (400, "bad_request"),
        ("POST", "/verbs/SLEEP"): (400, "bad_request"),
        ("GET", "/runs?limit=0"): (400, "bad_request"),
        ("POST", "/jobs/nothing"): (404, "bad_request"),
        ("POST", "/jobs/%zz"): (404, "bad_request"),
        ("POST", "/verbs/RUN"): (404, "unknown_command"),
        ("GET", "/runs/nothing"): (404, "bad_request"),
        ("GET", "/runs/nothing/output?follow"): (404, "bad_request"),
        ("GET", "/"): (404, "bad_request"),
        ("GET", "/jobs/cat"): (405, "bad_request"),
        ("GET", "/verbs/ECHO"): (405, "bad_request"),
        ("PUT", "/runs"): (405, "bad_request"),
        ("POST", "/jobs/fail"): (500, "failed"),
        ("POST", "/jobs/late"): (504, "interrupted"),
    }
    responses = {call: request(api, *call) for call in expected}
    assert {call: problem(response) for call, response in responses.items()} == expected
    assert responses["GET", "/jobs/cat"].headers["Allow"] == "POST"
    assert responses["POST", "/jobs/fail"].headers["Tidepool-Run"]
    assert not any("Set-Cookie" in response.headers for response in responses.values())
    assert (
        "no such file"
        in json.loads(request(api, "POST", "/jobs/fail", b"\xff no such file").body)["detail"]
    )


@linux_only
def test_it_shares_the_queue_and_the_limits_of_the_work_port(serve):
    pools = {"default": fixed_pool(1, max_wait_ms=1000)}
    server = serve(with_api({"pools": pools, "limits": {"max_connections": 2}}))
    assert request(server, "POST", "/verbs/echo", b"one\ntwo").body == b"one\ntwo"
    occupy(server)
    client = server.connect("api")
    client.write(raw("POST /verbs/ECHO HTTP/1.1"))
    status, headers = read_head(client)
    assert (status, headers["retry-after"]) == (503, "1")
    assert (server.pool()["completed"], server.pool()["refused"]) == (1, 1)
    assert problem(request(server, "GET", "/jobs")) == (503, "busy")


def test_one_connection_carries_every_form_of_request_in_order(api):
    client = api.connect("api")
    client.write(
        raw("POST /verbs/SLEEP HTTP/1.1", body=b"30")
        + raw("POST /jobs/cat HTTP/1.1", "Transfer-Encoding: chunked")
        + b"3\r\nin \r\n6\r\nchunks\r\n0\r\n\r\n"
        + raw(f"HEAD {SIZES}?title=x HTTP/1.1")
        + raw("POST /verbs/ECHO HTTP/1.0", "Connection: keep-alive", body=b"old")
        + raw("POST /jobs/cat HTTP/1.1", "Expect: 100-continue", "Content-Length: 5")
    )
    assert read_response(client) == (200, b"30")
    assert read_response(client) == (200, b"in chunks")
    assert read_head(client)[1]["content-length"] == "8"
    assert (read_head(client)[1]["connection"], client.read(3)) == ("keep-alive", b"old")
    assert read_head(client) == (100, {})
    client.write(b"asked" + raw("POST /verbs/ECHO HTTP/1.0", body=b"last"))
    assert [read_response(client), read_response(client)] == [(200, b"asked"), (200, b"last")]
    assert client.read() == b""


@linux_only
@pytest.mark.parametrize(
    "headers, status",
    [
        (["Content-Length: 9999999999", "Expect: 100-continue"], 413),
        (["Padding: " + "x" * 17_000], 431),
        (["Content-Length: 4", "Transfer-Encoding: chunked"], 400),
    ],
)
def test_a_request_that_cannot_be_read_is_refused_after_those_before_it(api, headers, status):
    client = api.connect("api")
    good = raw("POST /jobs/cat HTTP/1.1", body=b"good")
    client.write(good + raw("POST /jobs/cat HTTP/1.1", *headers) + good)
    assert read_response(client) == (200, b"good")
    assert read_response(client)[0] == status
    assert client.read() == b""


@linux_only
def test_a_client_that_sends_all_of_a_large_body_first_still_reads_its_413(api):
    assert problem(request(api, "POST", "/jobs/cat", b"x" * 30_000_000)) == (413, "too_long")


def test_closing_cancels_a_run_and_half_closing_does_not(api):
    leaving, staying = api.connect("api"), api.connect("api")
    for client in (leaving, staying):
        client.write(raw("POST /jobs/gated HTTP/1.1"))
    api.wait_for_pool(busy=2)
    staying.half_close()
    leaving.close()
    api.wait_for_pool(busy=1)
    open_gate(api)
    assert read_response(staying) == (200, b"")


@linux_only
@pytest.mark.parametrize(
    "headers",
    [{"Origin": "https://example.com"}, {"Sec-Fetch-Site": "cross-site"}, {"Host": "example.com"}],
)
def test_a_web_page_cannot_run_a_job(api, headers):
    assert problem(request(api, "POST", "/jobs/cat", b"x", headers)) == (403, "unauthorized")
    assert api.pool()["completed"] == 0


def test_a_detached_run_can_be_listed_read_and_cancelled(api):
    failed, stuck = start(api, "/jobs/fail", b"why not"), start(api, "/jobs/gated")
    assert output_at_end(api, failed) == b""
    assert request(api, "GET", f"/runs/{failed}/output?stream=stderr").body == b"why not"
    assert get_json(api, f"/runs/{failed}")["exit_code"] == 3
    assert [run["id"] for run in get_json(api, "/runs")] == [stuck, failed]
    assert [run["id"] for run in get_json(api, "/runs?state=failed&job=fail")] == [failed]
    assert request(api, "DELETE", f"/runs/{stuck}").status == 200
    wait_until(lambda: get_json(api, f"/runs/{stuck}")["state"] == "cancelled", "the cancel")

    response = request(api, "POST", "/jobs/later", b"kept")
    assert response.status == 202
    assert output_at_end(api, response.headers["Tidepool-Run"]) == b"kept"
    assert request(api, "GET", response.headers["Location"] + "/output").body == b"kept"


@linux_only
def test_output_is_streamed_as_it_is_written_and_a_retry_starts_afresh(serve):
    script = """
import os, sys, time
first = not os.path.exists("gate")
print("first try" if first else "second", flush=True)
while not os.path.exists("gate"): time.sleep(0.01)
sys.exit(first)
"""
    server = serve(with_api({"jobs": {"two": {"command": [python(), "-c", script], "retries": 1}}}))
    client = server.connect("api")
    client.write(raw(f"GET /runs/{start(server, '/jobs/two')}/output?follow HTTP/1.0"))
    assert read_head(client)[0] == 200
    assert client.line() == "first try"
    open_gate(server)
    assert client.read() == b"second\n"


@linux_only
def test_an_idempotency_key_gives_the_first_run_again(api):
    once = {"Idempotency-Key": "order 7"}
    run = start(api, "/jobs/cat", b"first", once)
    assert start(api, "/jobs/cat", b"first", once) == run
    assert problem(request(api, "POST", "/jobs/cat", b"second", once)) == (422, "bad_request")
    waited = request(api, "POST", "/jobs/cat", b"first", once)
    assert (waited.status, waited.body, waited.headers["Tidepool-Run"]) == (200, b"first", run)
    assert start(api, "/jobs/later", b"", once) != run


@linux_only
def test_a_listeners_verbs_apply(serve):
    server = serve(with_api({"jobs": JOBS}, verbs=["RUN"]))
    assert request(server, "POST", "/jobs/cat").status == 200
    for call in (("POST", "/jobs/later"), ("GET", "/runs"), ("POST", "/verbs/ECHO")):
        assert problem(request(server, *call)) == (404, "unknown_command")


@linux_only
def test_the_jobs_are_described_and_the_openapi_document_is_valid(api, tmp_path):
    described = next(job for job in get_json(api, "/jobs") if job["name"] == "größe")
    assert described["params"]["top"].items() >= {"min": 1, "default": 5, "required": False}.items()

    document = get_json(api, "/openapi.json")
    parameters = {one.get("name"): one for one in document["paths"][SIZES]["get"]["parameters"]}
    assert parameters["format"]["schema"]["enum"] == ["csv", "json"]
    assert parameters["title"]["required"]
    assert "get" not in document["paths"]["/jobs/cat"]
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    validator = tool("openapi/bin/openapi-spec-validator")
    subprocess.run([validator, tmp_path / "openapi.json"], check=True)
