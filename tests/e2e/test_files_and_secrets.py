"""Files, typed params and secrets, in each way that a Python job can run."""

import json
import os
import urllib.parse
from pathlib import Path
from types import SimpleNamespace

import pytest
from calling import get_json, output_at_end, request, start, with_api
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import child_job, gated_job
from runs import stored_at
from scripts import PYTHON_MODES, QUIET_POWERSHELL, call, pwsh, python, save
from serving import fixed_pool, tidepool, wait_until

pytest_plugins = ["wine"]

TOOL = """
import json, os, sys

def work(sales, region, cutoff, since, password=None):
    if password:
        print("using", password, os.environ["DB"], flush=True)
        raise ValueError({"password": password, "db": os.environ["DB"]})
    out = os.environ["TIDEPOOL_OUT"]
    left = os.listdir(out)
    with open(sales, "rb") as given, open(os.path.join(out, "copy.bin"), "wb") as copy:
        copy.write(given.read())
    with open(os.path.join(out, "seen.json"), "w") as seen:
        json.dump([os.path.basename(sales), region, float(cutoff), str(since), left], seen)

if __name__ == "__main__":
    sales, cutoff, since, *region = sys.argv[1:]
    work(sales, region, cutoff, since, os.environ.get("TIDEPOOL_PARAM_PASSWORD"))
"""
PARAMS = {
    "sales": {"type": "file"},
    "region": {"list": True, "default": ["all"]},
    "cutoff": {"type": "number", "default": -0.5},
    "since": {"type": "date", "default": "2026-03-02"},
    "password": {"secret": True, "required": False},
}
MODES = PYTHON_MODES | {"warm": {"warm": "python", "max_runs": 0}}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


def form(file_name, content, *fields):
    name = urllib.parse.quote(file_name)
    parts = [(f"sales; filename*=utf-8''{name}", content)]
    parts += [(name, value.encode()) for name, value in fields]
    head = "--b\r\nContent-Disposition: form-data; name={}\r\n\r\n"
    return (
        b"".join(head.format(name).encode() + value + b"\r\n" for name, value in parts) + b"--b--"
    )


def tool_job(folder, system, mode):
    """For a file that defines it in a subfolder of `folder`."""
    save(folder, "tool.py", TOOL)
    (folder / "db").write_text("sesame\\from 'file'\n")
    words = ["{sales}", "{cutoff}", "{since}", "{region}"] * (mode != "function")
    return {
        "command": [python(system), "{@here}/../tool.py", *words],
        "params": PARAMS,
        "env": {"DB": {"file": "../db"}},
        "reply": "seen.json",
        **MODES[mode],
    }


@pytest.fixture
def tool(serve, platform, tmp_path):  # noqa: F811
    """Starts a server whose job `tool` runs in the given way."""

    def serve_tool(mode, **settings):
        jobs = {"tool": tool_job(tmp_path, platform, mode) | settings}
        return serve(with_api({"jobs": jobs, "log": {"level": "debug"}}, log_requests=True))

    return serve_tool


@pytest.mark.parametrize("mode", MODES)
def test_files_go_in_and_out_and_a_traceback_shows_no_secret(tool, mode):
    server = tool(mode)
    for content in (bytes(range(256)) * 1000, b""):
        body = form("Zoë 1.csv", content, ("region", "a b"), ("region", "'$(c)\""))
        reply = request(server, "POST", "/jobs/tool?cutoff=-1e3", body, MULTIPART)
        assert json.loads(reply.body) == ["Zoë 1.csv", ["a b", "'$(c)\""], -1000, "2026-03-02", []]
        path = "/runs/" + reply.headers["Tidepool-Run"]
        assert request(server, "GET", path + "/files/copy.bin").body == content
        run = get_json(server, path)
        assert run["params"]["sales"] == "Zoë 1.csv"
        assert run["files"][0] == {"name": "copy.bin", "size": len(content)}

    body = form("a", b"", ("password", 'sesame\t"ü\\'))
    failed = request(server, "POST", "/jobs/tool", body, MULTIPART)
    details = json.loads(failed.body)
    assert failed.status == 500 and "'password': '(hidden)'" in details["detail"]
    path = "/runs/" + details["run"]
    assert get_json(server, path)["params"]["password"] is None
    server.wait_for_log(": 500 after")
    shown = [failed.body.decode(), server.log(), server.ask("HELP tool"), server.ask("RUNS")]
    for where in (path, path + "/output?stream=stderr", "/jobs", "/openapi.json"):
        shown.append(request(server, "GET", where).body.decode())
    shown += [server.get(where).text for where in ("/", "/stats", "/metrics")]
    assert [text for text in shown if "sesame" in text] == []


@linux_only
@pytest.mark.not_sanitized("is about what PowerShell prints")
def test_a_secret_that_powershell_wraps_over_lines_is_masked(serve, tmp_path):
    script = save(tmp_path, "a.ps1", 'param($Secret) throw "cannot sign in with $Secret today"')
    job = {"command": [pwsh(), "-NoProfile", "-File", str(script), "{password}"]}
    server = serve(
        with_api(
            {
                "jobs": {
                    "a": {**job, "params": {"password": {"secret": True}}, "env": QUIET_POWERSHELL}
                }
            }
        )
    )
    secret = "sesame+" * 30 + "sesame" * 30
    details = json.loads(request(server, "POST", f"/jobs/a?password={secret}").body)
    assert "(hidden) today" in details["stderr"] and "sesame" not in str(details)


def test_a_queued_runs_upload_survives_a_kill(serve, platform, tmp_path):  # noqa: F811
    jobs = {"tool": tool_job(tmp_path, platform, "cold"), "gated": gated_job()}
    config = stored_at(Path(".."), with_api({"jobs": jobs, "pools": {"default": fixed_pool(1)}}))
    server = serve(config)
    start(server, "/jobs/gated")
    server.wait_for_pool(busy=1)
    run = start(server, "/jobs/tool", form("a.csv", b"rows"), MULTIPART)
    server.kill()

    server = serve({**config, "jobs": {"tool": jobs["tool"]}})
    output_at_end(server, run)
    assert request(server, "GET", f"/runs/{run}/files/copy.bin").body == b"rows"


def test_the_installed_service_takes_a_job_file_an_upload_and_a_secret_file(new_service):
    service = new_service("pool-test")
    service.write_config(with_api({"job_folder": "jobs"}))
    service.do("install")
    job = tool_job(service.folder, "windows", "fresh")
    save(service.folder, "jobs/tool.job.json", json.dumps(job))
    service.do("start")
    address = f"127.0.0.1:{service.port('api')}"
    server = SimpleNamespace(address=lambda _: address)
    reply = request(server, "POST", "/jobs/tool", form("a.csv", b"rows"), MULTIPART)
    assert reply.status == 200, reply.body
    path = f"/runs/{reply.headers['Tidepool-Run']}/files/copy.bin"
    assert request(server, "GET", path).body == b"rows"


def test_a_callers_name_for_a_file_is_never_a_path_a_device_or_an_option(tool):
    server = tool("warm")
    for given, kept in {
        "../../runs.db": "runs.db",
        "C:\\Windows\\win.ini": "win.ini",
        "..": "upload",
        "NUL.txt": "_NUL.txt",
        "com1": "_com1",
        "--help": "help",
        "a.txt:stream": "a.txt_stream",
        "a.csv. ": "a.csv",
        "$(a)&b\r\n\0.csv": "__a__b___.csv",
        "\u202egpj.exe": "upload.exe",
        "é" * 200 + ".xlsx": "é" * 32 + ".xlsx",
    }.items():
        reply = request(server, "POST", "/jobs/tool", form(given, b"1"), MULTIPART)
        assert json.loads(reply.body)[0] == kept


def test_a_missing_reply_and_too_many_bytes_of_results_are_named(tool):
    body = form("a", b"1" * 1000)
    for settings, named in (
        ({"reply": "chart.png"}, "chart.png"),
        ({"max_file_bytes": 999}, "max_file_bytes"),
    ):
        reply = request(tool("cold", **settings), "POST", "/jobs/tool", body, MULTIPART)
        assert reply.status >= 500 and named in json.loads(reply.body)["detail"]


@linux_only
def test_only_ordinary_files_are_results_and_they_go_with_their_run(serve, tmp_path):
    (tmp_path / "private").write_text("private")
    script = 'ln -s "$1/private" link; ln -s "$1" folder; mkfifo pipe; echo a > plain'
    job = {"command": ["sh", "-c", script, "sh", str(tmp_path)], "cwd": "{@out}"}
    config = with_api({"jobs": {"links": job, "linked": {**job, "reply": "link"}}})
    server = serve(config)
    path = "/runs/" + request(server, "POST", "/jobs/links").headers["Tidepool-Run"]
    assert get_json(server, path)["files"] == [{"name": "plain", "size": 2}]
    for name in ("link", "folder/private", "pipe"):
        assert request(server, "GET", f"{path}/files/{name}").status == 404
    assert request(server, "POST", "/jobs/linked").status == 500

    server.write_config({**config, "runs": {"keep_ms": 1}})
    wait_until(lambda: request(server, "GET", path).status == 404, "the run to expire")
    wait_until(lambda: "plain" not in str(list_files(server.folder / "runs")), "its files to go")
    assert (tmp_path / "private").read_text() == "private"


def list_files(folder):
    return [names for _, _, names in os.walk(folder)]


@linux_only
def test_call_sends_lists_and_secrets_and_help_describes_them(serve):
    params = {name: PARAMS[name] for name in ("region", "cutoff", "since", "password")}
    words = ["--tag={region}", ["--cutoff", "{cutoff}"], "{since}", "{password}"]
    job = {**child_job("arguments"), "params": params}
    job["command"] += words
    server = serve({"jobs": {"a": job}})
    given = ["region=-a", "region=b&c", "since=2028-02-29", "password=p"]
    output = tidepool("call", "--to", server.address(), "a", *given).stdout
    assert output == b"--tag=-a\0--tag=b&c\0--cutoff\0-0.5\0002028-02-29\0p\0"
    described = server.ask("HELP a")
    assert all(word in described for word in ("a list", "a number", "a date", "optional, secret"))
    assert "sesame" not in call(server.connect(), "a", password="sesame\0")


@linux_only
def test_each_refusal_for_size_names_its_setting(serve):
    jobs = {
        "usual": child_job("cat", max_output_bytes=10),
        "own": child_job("cat", max_input_bytes=50),
        "stored": child_job("cat", max_input_bytes=1 << 20, detach=True),
    }
    config = {"jobs": jobs, "limits": {"max_request_bytes": 100}, "runs": {"max_bytes": 100_000}}
    server = serve(with_api(config))
    for job, size, setting in (
        ("usual", 101, "limits.max_request_bytes"),
        ("usual", 11, "max_output_bytes"),
        ("own", 51, "max_input_bytes"),
        ("stored", 100_001, "runs.max_bytes"),
    ):
        reply = request(server, "POST", f"/jobs/{job}", b"a" * size)
        assert setting in json.loads(reply.body)["detail"]
    assert server.ask("ECHO " + "a" * 100).startswith("ERR too_long")
    server.wait_for_log("raise limits.max_request_bytes")


@linux_only
def test_an_exit_code_may_be_a_success_or_an_answer_that_is_not_retried(serve):
    job = {
        "command": ["sh", "-c", "echo said; exit {code}"],
        "params": {"code": {"type": "integer"}},
        "exit_codes": {"1": 200, "4": 404},
        "retries": 3,
    }
    server = serve(with_api({"jobs": {"a": job}}))
    for code, http_status, state in ((1, 200, "ok"), (4, 404, "failed")):
        once = {"Idempotency-Key": str(code)}
        reply = request(server, "POST", f"/jobs/a?code={code}", headers=once)
        assert (reply.status, reply.body) == (http_status, b"said\n")
        run = get_json(server, "/runs/" + reply.headers["Tidepool-Run"])
        assert (run["state"], run["exit_code"]) == (state, code)
    assert call(server.connect(), "a", code=1) == b"said\n"
    assert call(server.connect(), "a", code=4).startswith("ERR failed exit code 4")
