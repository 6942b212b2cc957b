"""Which process a call gets: spares, starts that outlive callers, keys, and functions."""

import os
import signal
import zipapp
from concurrent.futures import ThreadPoolExecutor

import pytest
from calling import key
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import is_running
from scripts import FRESH, call, job_stats, python, save
from serving import fixed_pool, wait_until

pytest_plugins = ["wine"]


# Its import waits while the file `hold` exists.
SLOW_MODULE = """
    import os, time
    with open("loads", "a") as file:
        file.write("x")
    while os.path.exists("hold"):
        time.sleep(0.01)
    seen = []
"""

SCRIPT = """
    import os, sys, time
    import model
    model.seen.append(sys.stdin.read())
    while "wait" in model.seen[-1] and not os.path.exists("gate"):
        time.sleep(0.01)
    print(os.getpid(), *model.seen)
"""


@pytest.fixture
def job(platform, tmp_path):  # noqa: F811
    save(tmp_path, "model.py", SLOW_MODULE)
    save(tmp_path, "script.py", SCRIPT)
    command = [python(platform), "script.py"]
    return {"command": command, "cwd": "..", "warm": "python", "preload": ["model"]}


def loads(folder):
    return len((folder / "loads").read_text()) if (folder / "loads").exists() else 0


def test_a_fresh_process_is_started_ahead_and_used_once(serve, job, tmp_path):
    client = serve({"jobs": {"job": job | FRESH}}).connect()
    for count, word in enumerate([b"a", b"b", b"a"], 1):
        wait_until(lambda least=count: loads(tmp_path) >= least, "a spare")
        assert call(client, "job", word).split()[1:] == [word]


@linux_only
def test_spares_follow_a_burst_within_max_concurrent(serve, job):
    job |= FRESH | {"max_concurrent": 3}
    server = serve({"jobs": {"job": job}, "pools": {"default": fixed_pool(8)}})
    client = server.connect()
    call(client, "job")
    client.send(*["RUN job"] * 9)
    assert len({client.data() for _ in range(9)}) == 9
    wait_until(lambda: job_stats(server, "job")["processes"] == 3, "three spares")


@linux_only
def test_a_start_goes_on_when_its_caller_leaves(serve, job, tmp_path):
    (tmp_path / "hold").touch()
    server = serve({"jobs": {"job": job | {"warm_min": 0}}})
    impatient = server.connect()
    impatient.send("RUN job")
    wait_until(lambda: loads(tmp_path), "the import to begin")
    impatient.reset()
    server.wait_for_pool(busy=0)
    (tmp_path / "hold").unlink()
    assert call(server.connect(), "job", b"a").split()[1:] == [b"a"]
    assert loads(tmp_path) == 1


@linux_only
def test_a_call_takes_a_process_that_comes_free_before_its_own_has_started(serve, job, tmp_path):
    server = serve({"jobs": {"job": job}, "pools": {"default": fixed_pool(4)}})
    first, second = server.connect(), server.connect()
    pid = call(first, "job").split()[0]
    (tmp_path / "hold").touch()
    first.send("RUN job wait")
    wait_until(lambda: job_stats(server, "job")["running"] == 1, "the first run")
    second.send("RUN job")
    wait_until(lambda: loads(tmp_path) == 2, "a second start")
    (tmp_path / "gate").touch()
    assert second.data().split()[0] == pid


@linux_only
@pytest.mark.parametrize("most", [1, 2])
def test_a_process_serves_one_key(serve, job, most):
    keys = {name: key(name, jobs=["job"]) for name in ("ann", "bob")}
    server = serve({"jobs": {"job": job | {"max_concurrent": most}}, "auth": {"keys": keys}})
    clients = {name: server.connect() for name in keys}
    for name, client in clients.items():
        assert client.ask(f"AUTH {name}").startswith("OK")
    for turn in 1, 2:
        for name, client in clients.items():
            seen = call(client, "job", name.encode()).split()[1:]
            assert seen == [name.encode()] * (turn if most == 2 else 1)


@linux_only
def test_a_failed_preload_names_its_cause_and_is_tried_again(serve, job, tmp_path):
    save(tmp_path, "model.py", "raise ValueError('private words')")
    server = serve({"jobs": {"job": job | FRESH}})
    error = wait_until(lambda: job_stats(server, "job")["start_error"], "the error")
    assert "model" in error and "ValueError" in error and "private" not in error
    assert "private words" in call(server.connect(), "job")
    save(tmp_path, "model.py", SLOW_MODULE)
    wait_until(lambda: job_stats(server, "job")["start_error"] is None, "a good start")


@linux_only
def test_a_module_a_folder_and_a_zipapp_run_as_they_do_cold(serve, tmp_path):
    save(tmp_path, "app/__main__.py", "import sys; print(__name__, sys.argv, sys.flags.optimize)")
    zipapp.create_archive(tmp_path / "app")
    forms = [["-m", "app"], ["-Omapp"], ["-Om", "app"], ["app"], ["app.pyz"]]
    modes = {"cold": {}, "fresh": FRESH, "warm": {"warm": "python"}}
    jobs = {
        f"{mode}{number}": {"command": [python(), *form, "x"], "cwd": "..", "warm_min": 0, **keys}
        for number, form in enumerate(forms)
        for mode, keys in modes.items()
    }
    client = serve({"jobs": jobs}).connect()
    for number in range(len(forms)):
        (reply,) = {call(client, f"{mode}{number}") for mode in modes}
        assert reply.startswith(b"__main__ ")


@linux_only
def test_the_py_launcher_sees_the_scripts_first_line(serve, tmp_path):
    launcher = f'#!/bin/sh\nexport CHOSEN="$(head -n 1 "$1")"\nexec {python()} "$@"\n'
    save(tmp_path, "py", launcher).chmod(0o755)
    script = "#! python3.9\nimport os, sys; print(os.environ['CHOSEN'], sys.path[0], sys.argv)"
    save(tmp_path, "script.py", script)
    (tmp_path / "temporary").mkdir()
    job = {"command": ["../py", "../script.py"]}
    jobs = {"cold": job, "warm": job | {"warm": "python"}}
    server = serve({"jobs": jobs}, env=os.environ | {"TMPDIR": str(tmp_path / "temporary")})
    client = server.connect()
    assert call(client, "cold").startswith(b"#! python3.9 ")
    assert call(client, "warm") == call(client, "cold")
    assert not list((tmp_path / "temporary").iterdir())


@linux_only
def test_a_run_starts_in_its_own_folder_of_results(serve, tmp_path):
    script = "import os; print(os.path.samefile('.', os.environ['TIDEPOOL_OUT']), os.listdir())"
    job = {"command": [python(), str(save(tmp_path, "script.py", script))], "cwd": "{@out}"}
    jobs = {"cold": job, "fresh": job | FRESH, "warm": job | {"warm": "python"}}
    client = serve({"jobs": jobs}).connect()
    assert {call(client, name) for name in [*jobs, *jobs]} == {b"True []\n"}


CUSTOM_RUNNER = """
    import os, subprocess, time
    channel = open(0, "rb", buffering=0, closefd=False)
    os.write(0, b"ready\\n")
    while line := channel.readline():
        *sizes, left = map(int, line.split()[1:])
        fault = channel.read(sum(sizes)).split(b"\\0")[0]
        while left and fault != b"unread":
            left -= len(channel.read(left))
        if fault == b"daemon":
            subprocess.run("setsid sleep 5 &", shell=True, stdin=subprocess.DEVNULL)
        print(os.getpid(), flush=True)
        os.write(0, b"done 0\\n" * (2 if fault == b"twice" else 1))
        if fault in (b"late", b"unread"):
            while not os.path.exists("gate"):
                time.sleep(0.01)
            print("late", flush=True)
            os.remove("gate")
"""


@linux_only
@pytest.mark.parametrize(
    "fault, size", [("twice", 1), ("unread", 1), ("unread", 900_000), ("daemon", 1), ("late", 1)]
)
def test_a_runner_with_anything_left_over_is_not_used_again(serve, tmp_path, fault, size):
    command = [python(), str(save(tmp_path, "runner.py", CUSTOM_RUNNER)), "{fault}"]
    job = {"command": command, "params": {"fault": {"default": "none"}}, "warm": "custom"}
    server = serve({"jobs": {"job": job | {"max_concurrent": 1}}})
    client = server.connect()
    first = call(client, "job")
    assert call(client, "job", b"x" * size, fault=fault) == first
    if fault == "late":
        (server.folder / "gate").touch()
        wait_until(lambda: not (server.folder / "gate").exists(), "the late output")
    assert int(call(client, "job")) != int(first)
    server.wait_for_log("has to replace a warm process")


FUNCTIONS = """
    import os, time
    import version

    def serve(action, body):
        with open("calls", "a") as file:
            file.write(body + " ")
        if action == "crash":
            os._exit(70)
        if action == "raise":
            print("about to fail")
            raise ValueError("no such customer")
        if action == "flood":
            return "x" * 2_000_000
        if action == "hang":
            time.sleep(100)
        return f"{os.getpid()} {version.NUMBER} {len(body)}"
"""


@pytest.fixture
def function(platform, tmp_path):  # noqa: F811
    save(tmp_path, "version.py", "NUMBER = 1")
    save(tmp_path, "functions.py", FUNCTIONS)
    return {
        "command": [python(platform), "../functions.py"],
        "function": "serve",
        "params": {"action": {"default": "answer"}},
    }


def test_a_functions_fault_costs_only_its_own_run(serve, function):
    server = serve({"jobs": {"job": function | {"max_concurrent": 1}}})
    client = server.connect()
    actions = ["answer", "crash", "answer", "raise", "flood", "answer"]
    client.send(*(f"RUN job?action={action} {n}" for n, action in enumerate(actions)))
    assert client.data().split()[1] == b"1"
    assert client.line() == "ERR failed exit code 70"
    assert client.data().split()[1] == b"1"
    raised = client.line()
    assert raised.startswith("ERR failed exit code 1: ValueError: no such customer")
    assert "about to fail" in raised
    assert client.line() == "ERR interrupted the job wrote more than max_output_bytes (1048576)"
    assert client.data().split()[1] == b"1"
    assert (server.folder / "calls").read_text().split() == list("012345")
    assert call(client, "job", b"y" * 900_000).split()[2] == b"900000"


@linux_only
def test_a_function_that_hangs_or_dies_idle_fails_no_other_run(serve, function):
    client = serve({"jobs": {"job": function | {"timeout_ms": 3000}}}).connect()
    pid = int(call(client, "job").split()[0])
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid))
    assert call(client, "job").split()[1] == b"1"
    assert call(client, "job", action="hang").startswith("ERR interrupted the job ran for")
    assert call(client, "job").split()[1] == b"1"


@linux_only
def test_an_edit_replaces_a_functions_processes_and_fails_no_request(serve, function, tmp_path):
    server = serve({"jobs": {"job": function}, "pools": {"default": fixed_pool(4)}})

    def call_until_edited(number):
        client, count = server.connect(), 0
        while True:
            count += 1
            reply = call(client, "job", f"{number}.{count}".encode())
            assert isinstance(reply, bytes), reply
            if reply.split()[1] == b"22":
                return count

    with ThreadPoolExecutor() as callers:
        counts = callers.map(call_until_edited, range(4))
        wait_until(lambda: job_stats(server, "job")["ok"] > 100, "some calls")
        save(tmp_path, "draft.py", "NUMBER = 22").replace(tmp_path / "version.py")
        total = sum(counts)
    calls = (server.folder / "calls").read_text().split()
    assert len(calls) == len(set(calls)) == total
