"""Params from the client to the program, and the examples in docs/jobs.md."""

import json
import shutil

import pytest
from examples import blocks, configs, replay
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import child_job, framed, occupy
from scripts import QUIET_POWERSHELL, call, pwsh, python
from serving import ROOT, TIDEPOOL, fixed_pool, tidepool

pytest_plugins = ["wine"]

SHOW = child_job(
    "arguments", "--title={title}", "{other}", params={"title": {}}, description="Shows"
)


def test_a_value_stays_one_argument_and_is_in_the_environment(serve):
    variables = child_job("variables", "TIDEPOOL_PARAM_MY_TITLE", params={"My-Title": {}})
    client = serve({"jobs": {"show": SHOW, "variables": variables}}).connect()
    for value in "", "a b", '" --x "', "\\", "{title}{other}", "$(x) %PATH% & 王\n", "--help":
        assert call(client, "show", title=value) == f"--title={value}\0{{other}}\0".encode()
    assert call(client, "variables", **{"my-title": "a=王"}) == "a=王\n".encode()


@linux_only
def test_bad_params_are_refused_without_a_worker(serve):
    server = serve({"jobs": {"show": SHOW}, "pools": {"default": fixed_pool(1)}})
    occupy(server)
    assert server.ask("RUN show").startswith(
        'ERR bad_request the param "title" is missing; it takes'
    )
    assert server.ask("HELP show").startswith("OK show: Shows | title (required): UTF-8 text")


@linux_only
def test_call(serve, tmp_path):
    server = serve({"jobs": {"show": SHOW, "copy": child_job("cat"), "odd?name": child_job("cat")}})
    to = "--to", server.address()
    for value in "a b&c=d+e%20?#\n王", "[1,2]", "", "-x":
        shown = tidepool("call", "show", f"title={value}", *to).stdout
        assert shown == f"--title={value}\0{{other}}\0".encode()
    data = bytes(range(256))
    (tmp_path / "input").write_bytes(data)
    assert tidepool("call", *to, "copy", stdin=data).stdout == data
    assert tidepool("call", "copy", "--file", tmp_path / "input", *to, stdin=b"no").stdout == data
    assert tidepool("call", "odd?name", *to, stdin=b"yes").stdout == b"yes"
    refused = tidepool("call", "show", "titel=x", *to)
    assert refused.returncode == 1 and b'no param "titel"; this job takes title' in refused.stderr
    assert tidepool("call", "show title=x", *to).returncode == 2


@linux_only
def test_the_safe_form_that_check_gives_for_a_shell_works(serve, tmp_path):
    job = {"command": ["sh", "-c", "echo {x}"], "params": {"x": {}}}
    (tmp_path / "unsafe.json").write_text(json.dumps({"jobs": {"job": job}}))
    result = tidepool("check", "--config", tmp_path / "unsafe.json")
    assert result.returncode == 2
    job["command"] = json.loads(result.stderr.decode().partition("as in ")[2])
    assert call(serve({"jobs": {"job": job}}).connect(), "job", x="$(exit); '") == b"$(exit); '\n"


def serve_example(serve, index, program):
    config = configs("jobs.md")[index]
    for job in config["jobs"].values():
        job["command"][0] = program
        job["env"] = QUIET_POWERSHELL
    server = serve(config)
    shutil.copytree(ROOT / "installer/jobs", server.folder / "jobs")
    assert tidepool("check", "--config", server.config_file).returncode == 0
    replay(blocks("jobs.md", "console")[index], TIDEPOOL, server)
    return server


@linux_only
def test_the_python_example(serve):
    assert blocks("jobs.md", "python")[0] == (ROOT / "installer/jobs/top_customers.py").read_text()
    serve_example(serve, 1, python())


@linux_only
@pytest.mark.not_sanitized("tests the sample")
def test_the_powershell_example(serve):
    assert (
        blocks("jobs.md", "powershell")[0] in (ROOT / "installer/jobs/word-count.ps1").read_text()
    )
    client = serve_example(serve, 2, pwsh()).connect()
    client.write(framed("RUN words $(exit 7)\r\n一二三四五六七 'a\n".encode()))
    assert json.loads(client.data()) == {"words": 4, "longest": "一二三四五六七"}
    assert client.ask("RUN words").startswith("ERR failed exit code 1: send some text to count")
