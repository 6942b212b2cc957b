"""What a body carries to a job, and the ways in which its results come back over HTTP."""

import gzip
import hashlib
import hmac
import json
import os
import subprocess
import urllib.parse

import pytest
import requests
from calling import (
    bearer,
    get_json,
    key,
    output_at_end,
    problem,
    raw,
    read_head,
    read_response,
    request,
    start,
    with_api,
)
from probes import JOB_CHILD, child_job, gated_job, open_gate
from scripts import QUIET_POWERSHELL, pwsh, python, tool
from serving import PATIENCE, fixed_pool, wait_until

DESCRIBE = """
import hashlib, json, os, sys
def shown(word):
    if not os.path.isfile(word): return word
    return [os.path.basename(word), hashlib.sha256(open(word, "rb").read()).hexdigest()]
print(json.dumps([shown(word) for word in sys.argv[1:]]))
"""
SAVE = """
import os, sys
os.mkdir(sys.argv[1] + "/more")
open(sys.argv[1] + "/page.html", "w").write("<script>")
open(sys.argv[1] + '/more/Zoë "1".csv', "w").write("a,b")
print("0123456789", end="")
"""
JOBS = {
    "upload": {
        "command": [python(), "-c", DESCRIBE, "{sales}", ["{extra}"], ["{region}"]],
        "params": {
            "sales": {"type": "file"},
            "extra": {"type": "file", "required": False},
            "region": {"list": True, "required": False},
        },
        "max_input_bytes": 8 << 20,
    },
    "form": {
        "command": [str(JOB_CHILD), "arguments", "{since}", "{cutoff}", ["{region}"]],
        "params": {
            "since": {"type": "date"},
            "cutoff": {"type": "number", "min": -1, "max": 1.5, "default": 0.5},
            "region": {"choices": ["north", "south"], "list": True, "required": False},
            "password": {"secret": True, "required": False},
        },
        "stdin": False,
    },
    "cat": child_job("cat", stdin=True, max_input_bytes=8 << 20, max_output_bytes=8 << 20),
    "released": child_job("cat", params={"whatif": {"type": "flag"}}),
    "save": {"command": [python(), "-c", SAVE, "{@out}"]},
    "chart": {"command": [python(), "-c", SAVE, "{@out}"], "reply": "page.html"},
    "fail": {"command": ["sh", "-c", "echo out; echo err >&2; exit 3"]},
    "lookup": {"command": ["sh", "-c", "echo nobody; exit 4"], "exit_codes": {"4": 404}},
}
CONTENT = bytes(range(256)) * 12_000 + b"\r\n--"
DIGEST = hashlib.sha256(CONTENT).hexdigest()
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def api(serve):
    return serve(with_api({"jobs": JOBS}))


def url(server, path):
    return f"http://{server.address('api')}{path}"


def post(server, path, **arguments):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(url(server, path), timeout=PATIENCE, **arguments)


def details(response):
    return json.loads(response.body)


def test_curl_requests_and_powershell_upload_the_same_file(api, tmp_path):
    file = tmp_path / "Zoë.bin"
    file.write_bytes(CONTENT)
    address = url(api, "/jobs/upload?region=east")
    form = f"@{{ sales = Get-Item '{file}'; region = 'a&b', 'ü' }}"
    commands = [
        ["curl", "-fsS", "-F", f"sales=@{file}", "-F", "region=a&b", "-F", "region=ü", address],
        [pwsh(), "-c", f"(Invoke-WebRequest '{address}' -Method Post -Form {form}).Content"],
    ]
    environment = {**os.environ, **QUIET_POWERSHELL, "no_proxy": "*", "LC_ALL": "C.UTF-8"}
    answers = [json.loads(subprocess.check_output(one, env=environment)) for one in commands]
    files, data = {"sales": (file.name, CONTENT)}, {"region": ["a&b", "ü"]}
    answers.append(post(api, "/jobs/upload?region=east", files=files, data=data).json())
    assert answers == [[["Zoë.bin", DIGEST], "east", "a&b", "ü"]] * 3


def test_an_upload_is_named_safely_and_an_empty_picker_is_not_a_file(api):
    files = {"sales": ("../../-x.csv", b"1"), "extra": ("", b"")}
    [[name, digest]] = post(api, "/jobs/upload", files=files).json()
    assert name.endswith("x.csv") and name[0] not in ".-"
    assert digest == hashlib.sha256(b"1").hexdigest()


def test_a_wrong_upload_is_told_what_to_mend(api):
    too_large = post(api, "/jobs/upload", files={"sales": ("a", CONTENT * 3)})
    assert too_large.status_code == 413 and "max_input_bytes" in too_large.text
    long_field = post(api, "/jobs/upload", files={"region": (None, CONTENT)})
    assert long_field.status_code == 413 and "max_request_bytes" in long_field.text
    misnamed = post(api, "/jobs/upload", files={"sale": ("a", b"1")})
    assert misnamed.status_code == 400 and "sales" in misnamed.json()["detail"]
    for files in ({"sales": (None, "/etc/passwd")}, {"region": (None, "north")}):
        assert post(api, "/jobs/upload", files=files).json()["param"] == "sales"

    cut = b'--b\r\nContent-Disposition: form-data; name="sales"; filename="a"\r\n\r\nhalf'
    response = request(
        api, "POST", "/jobs/upload", cut, {"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert response.status == 400 and "closing boundary" in details(response)["detail"]
    assert api.pool()["completed"] == 0


def test_a_form_or_json_body_carries_params(api):
    given = {"since": "2026-03-02", "cutoff": -0.25, "region": ["north", "south"]}
    form, text = urllib.parse.urlencode(given, doseq=True), json.dumps(given)
    for body, headers in ((form, FORM), (text, JSON), (text, FORM)):
        output = request(api, "POST", "/jobs/form", body, headers).body
        assert output.split(b"\0") == [b"2026-03-02", b"-0.25", b"north", b"south", b""]
    mistaken = request(api, "POST", "/jobs/form", '{"since": "soon"}', JSON)
    assert (mistaken.status, details(mistaken)["param"]) == (400, "since")
    assert request(api, "POST", "/jobs/form", "a,b", {"Content-Type": "text/csv"}).status == 415


def test_a_released_job_gets_its_body_as_it_came_and_the_log_warns(api):
    assert request(api, "POST", "/jobs/released", "whatif=true", FORM).body == b"whatif=true"
    api.wait_for_log("looks like its params")
    packed, coding = gzip.compress(b"rows"), {"Content-Encoding": "gzip"}
    assert request(api, "POST", "/jobs/released", packed, coding).body == packed
    api.wait_for_log("still packed")
    assert problem(request(api, "POST", "/jobs/cat", packed, coding)) == (415, "bad_request")


def test_large_replies_keep_their_order_and_their_connection(api):
    client = api.connect("api")
    client.write(raw("POST /jobs/cat HTTP/1.1", body=CONTENT))
    assert read_response(client) == (200, CONTENT)
    run = start(api, "/jobs/cat", CONTENT)
    assert output_at_end(api, run) == CONTENT
    client.write(
        b"".join(raw(f"{method} /runs/{run}/output HTTP/1.1") for method in ("HEAD", "GET"))
        + raw("GET /caller HTTP/1.1")
    )
    assert read_head(client)[1]["content-length"] == str(len(CONTENT))
    assert read_response(client) == (200, CONTENT)
    assert json.loads(read_response(client)[1])["kind"] == "anonymous"

    worker = api.connect()
    worker.send(f"RESULT {run}", f"FOLLOW {run} 5", "PING")
    assert [worker.data(), worker.data(), worker.line()] == [
        CONTENT,
        CONTENT[5:][: 1 << 20],
        "OK PONG",
    ]


def test_a_mistake_is_told_before_a_large_body_is_asked_for(api):
    client = api.connect("api")
    client.write(
        raw("POST /jobs/cat?x=1 HTTP/1.1", "Expect: 100-continue", "Content-Length: 5000000")
    )
    assert read_response(client)[0] == 400


def test_a_failure_has_its_evidence_and_a_mapped_exit_is_the_scripts_own_answer(api):
    failed = request(api, "POST", "/jobs/fail")
    evidence = {
        "run": failed.headers["Tidepool-Run"],
        "exit_code": 3,
        "output": "out\n",
        "stderr": "err\n",
    }
    assert failed.status == 500 and details(failed).items() >= evidence.items()
    for headers in ({}, {"Idempotency-Key": "1"}):
        answer = request(api, "POST", "/jobs/lookup", headers=headers)
        assert (answer.status, answer.body) == (404, b"nobody\n")


def test_results_are_downloaded_by_name_and_in_parts(api):
    reply = request(api, "POST", "/jobs/chart")
    assert (reply.headers.get_content_type(), reply.body) == ("text/html", b"<script>")
    path = "/runs/" + reply.headers["Tidepool-Run"]

    table = request(api, "GET", path + urllib.parse.quote('/files/more/Zoë "1".csv'))
    assert (table.headers.get_content_type(), table.body) == ("text/csv", b"a,b")
    assert table.headers["Content-Disposition"].endswith("''Zo%C3%AB%20%221%22.csv")
    page = request(api, "GET", path + "/files/page.html?offset=1&limit=6")
    assert (page.body, page.headers.get_content_disposition()) == (b"script", "attachment")
    assert page.headers["Content-Security-Policy"] == "sandbox"
    for name in ("nothing", "more", "../out/page.html", "%2Fetc%2Fpasswd", "page.html%0D%0AX:y"):
        assert request(api, "GET", f"{path}/files/{name}").status == 404

    part = request(api, "GET", path + "/output?offset=7&limit=2")
    assert (part.body, part.headers.get_content_type()) == (b"78", "text/plain")
    assert [part.headers[f"Tidepool-{name}"] for name in ("Output-Size", "State", "Attempt")] == [
        "10",
        "ok",
        "1",
    ]
    assert request(api, "GET", path + "/output?offset=99").body == b""
    assert request(api, "GET", path + "/output?follow&offset=7").body == b"789"
    for query in ("offset=-1", "follow&limit=1", "follow&stream=stderr", "other"):
        assert request(api, "GET", f"{path}/output?{query}").status == 400


def test_a_ticket_opens_one_download_of_a_run_that_its_holder_may_read(serve):
    keys = {name: key(name, jobs=["save"]) for name in ("owner", "other")}
    keys["lead"] = key("lead", jobs=["save"], see_runs="all")
    server = serve(with_api({"jobs": JOBS, "auth": {"keys": keys}}))
    first, second = (
        "/runs/"
        + request(server, "POST", "/jobs/save", headers=bearer("owner")).headers["Tidepool-Run"]
        for _ in range(2)
    )
    assert request(server, "GET", first + "/files/page.html").status == 401
    for method, rest in (("POST", "/ticket"), ("GET", "/files/page.html")):
        assert request(server, method, first + rest, headers=bearer("other")).status == 404

    def ticket():
        return (
            "?ticket="
            + details(request(server, "POST", first + "/ticket", headers=bearer("lead")))["ticket"]
        )

    link = first + "/output" + ticket()
    output = request(server, "GET", link)
    assert (output.body, output.headers.get_filename()) == (b"0123456789", "save.txt")
    assert request(server, "GET", first + "/files/page.html" + ticket()).body == b"<script>"
    for refused in (link, second + "/output" + ticket()):
        assert problem(request(server, "GET", refused)) == (403, "unauthorized")
    assert request(server, "DELETE", first + ticket()).status == 401
    assert get_json(server, "/caller", bearer("lead")) == {
        "kind": "key",
        "name": "lead",
        "sees_all_runs": True,
    }


def test_the_console_opens_from_a_link_with_no_key_and_nothing_else_does(serve):
    server = serve(with_api({"jobs": JOBS, "auth": {"token": "s"}}))
    link = {"Accept": "text/html,*/*;q=0.8", "Sec-Fetch-Site": "cross-site"}
    page = request(server, "GET", "/", headers=link)
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert request(server, "GET", "/jobs", headers={**link, **bearer("s")}).status == 403
    assert request(server, "GET", "/", headers={**link, "Host": "example.com"}).status == 403


def test_the_new_params_are_described_and_the_openapi_document_is_valid(api, tmp_path):
    jobs = {job["name"]: job for job in get_json(api, "/jobs")}
    assert [jobs[name]["stdin"] for name in ("upload", "cat", "released")] == [False, True, None]
    assert (
        jobs["form"]["params"]["cutoff"].items() >= {"min": -1, "max": 1.5, "default": 0.5}.items()
    )
    assert jobs["form"]["params"]["region"]["list"] and jobs["form"]["params"]["password"]["secret"]

    document = get_json(api, "/openapi.json")
    body = document["paths"]["/jobs/upload"]["post"]["requestBody"]["content"]
    assert body["multipart/form-data"]["schema"]["properties"]["sales"]["format"] == "binary"
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    subprocess.run(
        [tool("openapi/bin/openapi-spec-validator"), tmp_path / "openapi.json"], check=True
    )


def test_a_failed_delivery_names_the_form_encoding_and_runs_again_when_redelivered(serve):
    job = {"command": ["test", "-e", "gate"], "webhook": {"secret": "swordfish"}}
    server = serve(with_api({"jobs": {"hook": job}}))
    body = b"payload=%7B%7D"
    signature = hmac.new(b"swordfish", body, "sha256").hexdigest()
    headers = {**FORM, "X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Delivery": "1"}

    def deliver():
        run = details(request(server, "POST", "/jobs/hook", body, headers))["id"]
        output_at_end(server, run)
        return get_json(server, f"/runs/{run}")

    assert "application/json" in deliver()["error"]
    open_gate(server)
    mended = deliver()
    assert mended["state"] == "ok" and deliver() == mended


def test_a_stored_call_that_is_still_queued_at_a_stop_is_told_that_it_will_run(serve):
    config = {"jobs": {"gated": gated_job()}, "pools": {"default": fixed_pool(1)}}
    server = serve(with_api({**config, "limits": {"stop_timeout_ms": 1000}}))
    start(server, "/jobs/gated")
    server.wait_for_pool(busy=1)
    client = server.connect("api")
    client.write(raw("POST /jobs/gated HTTP/1.1", "Idempotency-Key: 1"))
    wait_until(lambda: len(get_json(server, "/runs")) == 2, "the second run")
    server.stop()
    status, body = read_response(client)
    assert (status, json.loads(body)["state"]) == (202, "queued")


def test_the_log_says_who_did_what_and_shows_no_query(serve):
    keys = {"excel": key("a-secret", jobs=["released"])}
    server = serve(with_api({"jobs": JOBS, "auth": {"keys": keys}}, log_requests=True))
    for job in ("released?whatif=true", "cat"):
        request(server, "POST", f"/jobs/{job}", b"private", bearer("a-secret"))
    server.wait_for_log("with key excel: 403 after")
    log = server.log()
    assert "request POST /jobs/released from 127.0.0.1" in log and "excel: 200 after" in log
    assert log.count("key excel is first used from 127.0.0.1") == 1
    assert 'it may not run the job "cat"' in log
    assert "private" not in log and "whatif=true" not in log
