"""The life of a warm job's processes."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import code, is_running
from scripts import call, job_stats, python, save
from serving import ROOT, fixed_pool, wait_until

pytest_plugins = ["wine"]

SCRIPT = """
    import os, subprocess, sys, time
    action = sys.argv[1]
    if action == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
        with open("pids.new", "w") as file:
            print(os.getpid(), child.pid, file=file)
        os.replace("pids.new", "pids")
        time.sleep(100)
    if action == "crash":
        os._exit(70)
    if action == "grow":
        held = b"x" * (300 << 20)
        time.sleep(100)
    while action == "flood":
        print("x" * 1000)
    while action == "gate" and not os.path.exists("gate"):
        time.sleep(0.01)
    print(os.getpid(), os.environ.get("VERSION"))
"""


@pytest.fixture
def job(platform, tmp_path):  # noqa: F811
    save(tmp_path, "script.py", SCRIPT)
    return {
        "command": [python(platform), "../script.py", "{action}"],
        "params": {"action": {"default": "answer"}},
        "warm": "python",
    }


def pid_of(reply):
    return int(reply.split()[0])


def start_hanging(server):
    client = server.connect()
    client.send("RUN job?action=hang")
    wait_until((server.folder / "pids").exists, "the script to start its child")
    return client, [int(pid) for pid in (server.folder / "pids").read_text().split()]


def test_a_fault_costs_that_run_alone(serve, job):
    server = serve({"jobs": {"job": {**job, "max_memory_bytes": 200 << 20}}})
    client = server.connect()
    faults = {
        "crash": "ERR failed exit code 70",
        "grow": f"ERR interrupted the job used more than max_memory_bytes ({200 << 20})",
        "flood": "ERR interrupted the job wrote more than max_output_bytes (1048576)",
    }
    for action, reply in faults.items():
        assert call(client, "job") == call(client, "job")
        assert call(client, "job", action=action) == reply
    assert call(client, "job").split()[1] == b"None"
    wait_until(lambda: job_stats(server, "job")["processes"] == 1, "the stopped process to go")
    counts = dict(ok=7, failed=1, interrupted=2, running=0, processes=1, processes_started=4)
    assert counts.items() <= job_stats(server, "job").items()


@linux_only
def test_memory_is_limited_in_a_cold_job_too(serve, job):
    server = serve({"jobs": {"job": {**job, "warm": None, "max_memory_bytes": 200 << 20}}})
    assert "max_memory_bytes" in call(server.connect(), "job", action="grow")


@linux_only
@pytest.mark.parametrize("cause", ["time limit", "reset", "stop", "kill"])
def test_the_tree_ends_with(serve, job, cause):
    job["timeout_ms"] = 3000 if cause == "time limit" else 60000
    server = serve({"jobs": {"job": job}, "limits": {"stop_timeout_ms": 100}})
    client, tree = start_hanging(server)
    if cause == "reset":
        client.reset()
    elif cause == "kill":
        server.process.kill()
    else:
        assert cause != "stop" or server.stop() == 0
        assert code(client.line()) == "interrupted"
    wait_until(lambda: not any(map(is_running, tree)), "the tree to die")
    if cause in ("time limit", "reset"):
        assert pid_of(call(server.connect(), "job")) not in tree


@linux_only
def test_an_idle_process_is_replaced_if_it_dies_and_ends_with_the_server(serve, job):
    server = serve({"jobs": {"job": job}})
    client = server.connect()
    first = pid_of(call(client, "job"))
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not is_running(first))
    second = pid_of(call(client, "job"))
    assert server.stop() == 0
    assert not is_running(second)


@linux_only
def test_there_are_warm_min_at_first_and_max_concurrent_at_most(serve, job):
    job.update(warm_min=2, max_concurrent=3)
    server = serve({"jobs": {"job": job}, "pools": {"default": fixed_pool(8)}})
    wait_until(lambda: job_stats(server, "job")["processes"] == 2, "two processes")
    clients = [server.connect() for _ in range(9)]
    for client in clients:
        client.send("RUN job?action=gate")
    wait_until(lambda: job_stats(server, "job")["running"] == 3, "three runs")
    (server.folder / "gate").touch()
    assert len({pid_of(client.data()) for client in clients}) == 3
    assert job_stats(server, "job")["processes_started"] == 3


@linux_only
def test_max_runs(serve, job):
    client = serve({"jobs": {"job": {**job, "max_runs": 2}}}).connect()
    a, b, c, d = (pid_of(call(client, "job")) for _ in range(4))
    assert a == b != c == d


@linux_only
def test_a_reload_replaces_only_a_changed_jobs_processes_and_fails_no_request(serve, job):
    job["max_concurrent"] = 1
    server = serve({"jobs": {"job": job, "other": job}})
    client, waiting = server.connect(), server.connect()
    old, other = call(client, "job"), call(client, "other")
    waiting.send("RUN job?action=gate", *["RUN job"] * 20)
    server.wait_for_pool(queued=20)
    server.write_config({"jobs": {"job": {**job, "env": {"VERSION": 2}}, "other": job}})
    server.signal(signal.SIGHUP)
    server.wait_for_log("reloaded: jobs.job.env")
    (server.folder / "gate").touch()
    assert all(waiting.data().split()[1] in (b"None", b"2") for _ in range(21))
    assert call(client, "job").split()[1] == b"2"
    assert call(client, "other") == other
    wait_until(lambda: not is_running(pid_of(old)), "the old process to end")
    assert job_stats(server, "job")["ok"] == 23


@linux_only
def test_a_link_to_the_current_release_may_be_moved(serve, tmp_path):
    for release in "12":
        save(tmp_path, f"{release}/helper.py", f"RELEASE = {release}")
        save(
            tmp_path, f"{release}/run.py", f"#!{python()}\nimport helper; print(helper.RELEASE)"
        ).chmod(0o755)
    current = tmp_path / "current"
    current.symlink_to("1")
    client = serve(
        {"jobs": {"job": {"command": ["../current/run.py"], "warm": "python"}}}
    ).connect()
    assert call(client, "job") == b"1\n"
    current.unlink()
    current.symlink_to("2")
    assert call(client, "job") == b"2\n"


@linux_only
def test_a_runner_that_cannot_start_says_why_and_is_tried_again(serve):
    script = """
        test -e mended || { echo no licence >&2; exit 9; }
        echo ready >&0; read -r _; echo done 0 >&0; read -r _
    """
    server = serve({"jobs": {"job": {"command": ["sh", "-c", script], "warm": "custom"}}})
    error = wait_until(lambda: job_stats(server, "job")["start_error"], "the error")
    assert error == "cannot start sh: exit code 9"  # What it wrote is not for everyone.
    error += ": no licence"
    client = server.connect()
    assert {call(client, "job") for _ in range(100)} == {"ERR failed " + error}
    assert job_stats(server, "job")["processes_started"] < 20
    assert 'tidepool_job_start_failing{name="job"} 1' in server.get("/metrics").text
    server.wait_for_log(error)
    (server.folder / "mended").touch()
    wait_until(lambda: job_stats(server, "job")["start_error"] is None, "a good start")
    assert call(client, "job") == b""


@linux_only
@pytest.mark.parametrize(
    "last_line, reply", [("done 3", "ERR failed exit code 3"), ("stale", b"fresh\n")]
)
def test_a_last_line_counts_though_the_exit_is_seen_with_it(serve, last_line, reply):
    script = f"""
        echo ready >&0; read -r _
        test -e pid && {{ echo fresh; echo done 0 >&0; read -r _; }}
        echo $$ >draft; mv draft pid; read -r _ <go; echo {last_line} >&0
    """
    server = serve({"jobs": {"job": {"command": ["sh", "-c", script], "warm": "custom"}}})
    os.mkfifo(server.folder / "go")
    with ThreadPoolExecutor() as caller:
        answer = caller.submit(call, server.connect(), "job")
        wait_until((server.folder / "pid").exists, "the run's start")
        server.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, server.process.pid, os.WSTOPPED)  # Threads run on until then.
        (server.folder / "go").write_text("\n")
        stat = Path("/proc", (server.folder / "pid").read_text().strip(), "stat")
        wait_until(lambda: ") Z " in stat.read_text(), "the runner's exit")
        server.signal(signal.SIGCONT)
        assert answer.result() == reply


@linux_only
def test_the_sample_custom_runner(serve):
    job = {
        "command": ["node", str(ROOT / "installer/jobs/custom-runner.js"), "{greeting}"],
        "params": {"greeting": {}},
        "warm": "custom",
    }
    server = serve({"jobs": {"shout": job}})
    client = server.connect()
    assert call(client, "shout", b"world", greeting="héllo") == "héllo, WORLD".encode()
    assert call(client, "shout", greeting="x") == "ERR failed exit code 1: send some text"
    assert call(client, "shout", b"y" * 900_000, greeting="") == b", " + b"Y" * 900_000
    assert job_stats(server, "shout")["processes_started"] == 1


@linux_only
def test_many_runs_are_counted_and_summarised_but_failures_are_kept(serve, job):
    server = serve({"jobs": {"job": {**job, "max_concurrent": 1}}})
    client = server.connect()
    for _ in range(500):
        call(client, "job")
    call(client, "job", action="crash")
    call(client, "job", nonsense=1)
    metrics = server.get("/metrics").text
    for outcome, count in dict(ok=500, failed=1, interrupted=0, bad_request=1).items():
        assert f'tidepool_job_runs_total{{name="job",outcome="{outcome}"}} {count}\n' in metrics
    assert 'tidepool_job_run_seconds_count{name="job"} 501\n' in metrics
    server.stop()
    lines = server.log().splitlines()
    single = sum("ms: ok" in line for line in lines)
    summed = sum(int(line.split(" had ")[1].split()[0]) for line in lines if "more runs" in line)
    assert single + summed == 500 and single < 250
    assert sum("failed, exit code 70" in line for line in lines) == 1


def test_python_as_a_job_of_the_installed_service(new_service):
    service = new_service("pool-test")
    service.do("install")
    shutil.copy(ROOT / "installer/jobs/top_customers.py", service.folder / "jobs")
    job = {
        "command": [python("windows"), "jobs/top_customers.py", ["--top", "{top}"]],
        "params": {"top": {"type": "integer"}},
    }
    service.write_config({"jobs": {"cold": job, "warm": {**job, "warm": "python"}}})
    service.do("start")
    sales = "customer,amount\nAnn,1\n王小明,2\n".encode()
    with service.connect() as client:
        for name in "cold", "warm", "warm":
            assert call(client, name, sales, top=1) == "王小明\r\n".encode()
        assert client.ask_json("STATS")["jobs"]["warm"]["processes_started"] == 1
    address = f"127.0.0.1:{service.port()}"
    called = service.wine.run(service.exe, "call", "warm", "top=2", "--to", address, stdin=sales)
    assert called.stdout == "王小明\nAnn\n"
    service.do("stop")
