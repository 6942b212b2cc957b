"""The manual's recipes, and other real clients, against the api listener."""

import json
import os
import subprocess
import sys

import pytest
from calling import key, output_at_end, with_api
from examples import blocks, configs
from probes import JOB_CHILD, child_job
from scripts import QUIET_POWERSHELL, pwsh, python
from serving import PATIENCE, free_port, is_listening, wait_until

pytest_plugins = ["wine"]

ENVIRONMENT = {**os.environ, **QUIET_POWERSHELL, "KEY": "a-secret", "no_proxy": "*"}
ENVIRONMENT["LC_ALL"] = "C.UTF-8"


def output_of(*command, **variables):
    command, environment = [str(word) for word in command], ENVIRONMENT | variables
    return subprocess.check_output(command, env=environment, timeout=2 * PATIENCE).decode()


def serve_example(serve, index, script, **more):
    jobs = configs("http.md")[index]["jobs"]
    for job in jobs.values():
        job["command"][:2] = [python(), str(script)]
    return serve(with_api({"jobs": jobs, **more}))


def aimed(recipe, server):
    return recipe.replace("localhost:7011", server.address("api"))


@pytest.mark.parametrize(
    "language, index, expected",
    [
        ("sh", 0, ["Hello, Zoe: 2 words"]),
        ("python", 1, ["Hello, Zoë: 2 words"]),
        ("powershell", 0, ["Hello, Zoë: 2 words"]),
        ("powershell", 1, ["Hello, Zoe: 2 words", "ok"]),
    ],
)
def test_a_recipe_calls_the_example(serve, tmp_path, language, index, expected):
    (tmp_path / "greet.py").write_text(blocks("http.md", "python")[0])
    auth = {"keys": {"reader": key("a-secret", jobs=["greet"])}}
    server = serve_example(serve, 0, tmp_path / "greet.py", auth=auth)
    program = {"sh": "sh", "python": sys.executable, "powershell": pwsh()}[language]
    output = output_of(program, "-c", aimed(blocks("http.md", language)[index], server))
    assert [line for line in output.splitlines() if line] == expected


def test_the_webhook_recipe(serve, tmp_path):
    (tmp_path / "deploy.py").write_text("import os; print(os.environ['TIDEPOOL_EVENT'], input())")
    server = serve_example(serve, 1, tmp_path / "deploy.py")
    secret = configs("http.md")[1]["jobs"]["deploy"]["webhook"]["secret"]
    run = json.loads(
        output_of("sh", "-c", aimed(blocks("http.md", "sh")[1], server), SECRET=secret)
    )
    assert output_at_end(server, run["id"]) == b'push {"ref": "refs/heads/main"}\n'


@pytest.mark.parametrize(
    "options",
    [["--http2"], ["--http1.0"], ["-H", "Transfer-Encoding: chunked"], ["--anyauth", "-u", ":s"]],
    ids=["upgrade", "1.0", "chunked", "challenge"],
)
def test_curl_uploads_a_large_file(serve, tmp_path, options):
    text = "Zoë,1\n" * 200_000  # Over 1 MiB, so curl asks before it sends.
    (tmp_path / "file").write_text(text, encoding="utf-8")
    config = {"jobs": {"cat": child_job("cat", max_output_bytes=2 << 20)}}
    config["auth"] = {"token": "s" if "-u" in options else None}
    server = serve(with_api({**config, "limits": {"max_request_bytes": 2 << 20}}))
    url = f"http://{server.address('api')}/jobs/cat"
    assert output_of("curl", "-fsS", *options, "--data-binary", f"@{tmp_path}/file", url) == text


def test_behind_haproxy_a_job_sees_the_real_client_and_allow_applies_to_it(serve, spawn, tmp_path):
    config = {"jobs": {"peer": child_job("variables", "TIDEPOOL_PEER")}, "auth": {"token": "s"}}
    server = serve(with_api(config, proxy_protocol={"from": ["127.0.0.1"]}, allow=["127.0.0.77"]))
    port = free_port()
    (tmp_path / "haproxy.cfg").write_text(
        f"listen api\n mode http\n bind 127.0.0.1:{port}\n timeout connect 30s\n"
        f" timeout client 30s\n timeout server 30s\n"
        f" server one {server.address('api')} send-proxy-v2\n"
    )
    spawn(["haproxy", "-db", "-f", tmp_path / "haproxy.cfg"])
    wait_until(lambda: is_listening(port), "HAProxy to listen")
    call = ["curl", "-sS", "-d", "", "-u", ":s", "-H", "Host: jobs.example"]
    call += [f"http://127.0.0.1:{port}/jobs/peer", "--interface"]
    assert output_of(*call, "127.0.0.77").startswith("127.0.0.77:")
    assert "502" in output_of(*call, "127.0.0.78")


def test_curl_calls_the_windows_service(new_service, wine):
    child = wine.windows_path(wine.command[1].parent / "tests/child" / f"{JOB_CHILD.name}.exe")
    service = new_service("pool-api")
    service.do("install")
    auth = {"keys": {"curl": key("a-secret", jobs=["*"])}}
    service.write_config(with_api({"jobs": {"cat": {"command": [child, "cat"]}}, "auth": auth}))
    service.do("start")
    call = ["curl", "-fsS", "-u", ":a-secret"]
    site = f"http://127.0.0.1:{service.port('api')}"
    assert output_of(*call, "-d", "Zoë", f"{site}/jobs/cat") == "Zoë"
    run = json.loads(
        output_of(*call, "-d", "later", "-H", "Prefer: respond-async", f"{site}/jobs/cat")
    )
    assert output_of(*call, f"{site}/runs/{run['id']}/output?follow") == "later"
