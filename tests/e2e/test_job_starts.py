"""What a job starts with, what `check` foresees, and what becomes of a tree's last output."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from probes import is_running
from scripts import call, python, save
from serving import TIDEPOOL, tidepool, wait_until

pytest_plugins = ["wine"]


def shell(code, **settings):
    return {"command": ["bash", "-c", code], **settings}


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def test_output_that_passes_through_a_filter_is_delivered(serve):
    jobs = {
        "tee": shell("exec > >(tee -a run.log) 2>&1; echo one; echo two"),
        "errors": shell("exec 2> >(sort >&2); echo b >&2; echo a >&2; exit 1"),
        "background": shell("sleep 100 & echo $!"),
    }
    client = serve({"jobs": jobs}).connect()
    assert {call(client, "tee") for _ in range(20)} == {b"one\ntwo\n"}
    assert call(client, "errors") == "ERR failed exit code 1: a\\nb"
    background = int(call(client, "background"))
    wait_until(lambda: not is_running(background), "the child to be killed")


def test_a_child_in_a_group_of_its_own_is_killed(serve):
    client = serve({"jobs": {"job": shell("set -m; sleep 100 &>/dev/null & echo $!")}}).connect()
    background = int(call(client, "job"))
    wait_until(lambda: not is_running(background), "the child to be killed")


def test_a_job_starts_the_same_however_the_server_was_started(serve):
    def spoil():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    names = "PWD", "OLDPWD", "JOURNAL_STREAM", "LISTEN_FDS", "TIDEPOOL_PARAM_X"
    jobs = {
        "variables": {"command": ["env"]},
        "signals": {"command": ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]},
        "session": shell(
            "read -r pid _ _ _ _ session tty _ </proc/$$/stat; echo $((pid - session)) $tty; cat"
        ),
    }
    server = serve(
        {"jobs": jobs}, preexec_fn=spoil, env={**os.environ, **dict.fromkeys(names, "/")}
    )
    client = server.connect()
    found = [
        line for line in call(client, "variables").decode().splitlines() if line.startswith(names)
    ]
    assert found == [f"PWD={server.folder}"]
    # The C library keeps the signals from 32 on for itself.
    assert [int(mask, 16) & 0x7FFFFFFF for mask in call(client, "signals").split()[1::2]] == [0, 0]
    assert call(client, "session", b"input") == b"0 0\ninput"


@pytest.mark.not_sanitized("a sanitizer has a thread of its own, and needs its own /proc")
def test_as_a_containers_first_process_it_collects_orphans_and_takes_signals(serve):
    job = shell("setsid sleep 0.1 &>/dev/null & until [ $(ps -o sid= $!) = $! ]; do :; done")
    container = "unshare", "-rpf", "--mount-proc", "--kill-child", TIDEPOOL
    server = serve({"jobs": {"job": job}}, command=container)
    (first,) = children_of(server.pid)
    alone = children_of(first)
    assert [call(server.connect(), "job") for _ in range(3)] == [b""] * 3
    wait_until(lambda: children_of(first) == alone, "the orphans to be collected")
    os.kill(int(first), signal.SIGTERM)
    assert server.wait() == 0 and server.log().endswith("stopped\n")


@pytest.mark.parametrize(
    "text, cause",
    [
        (b"#!/bin/sh\r\necho\r\n", "has Windows line ends"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "byte order mark"),
        (b"#!/no/such/python\n", "asks for /no/such/python"),
        (b"echo hi\n", "has no #! line"),
    ],
)
def test_check_and_the_reply_name_what_is_wrong_with_a_script(serve, tmp_path, text, cause):
    (tmp_path / "script").write_bytes(text)
    (tmp_path / "script").chmod(0o755)
    server = serve({"jobs": {"job": {"command": ["../script"]}}})
    assert cause in tidepool("check", "--config", server.config_file).stderr.decode()
    assert cause in server.ask("RUN job")


@pytest.mark.parametrize("warm", [None, "python"])
def test_check_and_the_reply_name_a_missing_script_or_folder(serve, warm):
    job = {"command": [python(), "-X", "utf8", "report.py"], "warm": warm}
    server = serve({"jobs": {"script": job, "folder": {**job, "cwd": "absent"}}})
    said = tidepool("check", "--config", server.config_file).stderr.decode()
    assert "report.py was not found" in said and "absent was not found" in said
    assert "can't open file" in server.ask("RUN script")
    assert "absent was not found" in server.ask("RUN folder")


def test_cmd_runs_a_command_as_written_and_checks_advice_works(wine, serve, tmp_path):
    save(tmp_path, "some tools/my tool.cmd", "@echo ran %1 %2")
    save(tmp_path, "my notes.txt", "hello")
    env = {**wine.env, "WINEPATH": wine.windows_path(tmp_path / "some tools")}
    tool = {"command": ["my tool", ["-n", "{n}"]], "params": {"n": {"type": "name"}}}
    (tmp_path / "tool.json").write_text(json.dumps({"jobs": {"tool": tool}}))
    check = [*wine.command, "check", "--config", "tool.json"]
    said = subprocess.run(
        check, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True
    )
    tool["command"] = json.loads(re.search(rb'"command": (\[.*\])', said.stderr)[1])
    path = wine.windows_path(tmp_path / "some tools/my tool.cmd")
    commands = {
        "one": ['echo "hi there"'],
        "many": ["type", "..\\my notes.txt"],
        "quoted first": [path, "a b", "c"],
        "path alone": [f'"{path}" "a b"'],
    }
    jobs = {
        name.replace(" ", "-"): {"command": ["cmd", "/d", "/c", *words]}
        for name, words in commands.items()
    }
    client = serve({"jobs": {"tool": tool, **jobs}}, command=wine.command, env=env).connect()
    assert call(client, "tool", n="a b") == b'ran -n "a b"\r\n'
    assert call(client, "one") == b'"hi there"\r\n'
    assert call(client, "many") == b"hello"
    assert call(client, "quoted-first") == b'ran "a b" c\r\n'
    assert call(client, "path-alone").strip() == b'ran "a b"'
