"""Tiny runs of a function go to a process several at a time, and none can tell."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from calling import key
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from scripts import job_stats, python, save
from serving import fixed_pool, wait_until

pytest_plugins = ["wine"]

# Its runner's clock stands still, so that it counts as tiny on the busiest machine too.
FUNCTION = """
    import os, sys, time
    calls = os.open(f"calls-{os.getpid()}", os.O_WRONLY | os.O_CREAT)
    runner = sys._getframe(1)
    runner.f_globals["perf_counter_ns"] = int
    runner = runner.f_locals["self"]
    callers = set()

    def work(body):
        action, number = body.split()
        os.write(calls, f"{number} ".encode())
        callers.add(os.environ.get("TIDEPOOL_CALLER"))
        if action == "wait":
            open("waits", "w").write(str(len(runner.waiting)))
            while not os.path.exists("gate"):
                time.sleep(0.005)
        if action == "nap":
            time.sleep(int(number) % 5 / 1000)
        if action == "crash":
            os._exit(70)
        if action == "raise":
            print("printed by", number)
            raise ValueError(number)
        return "x" * 2000 if action == "flood" else f"{number} {len(runner.waiting)} {len(callers)}"
"""


@pytest.fixture
def serve_rows(serve, platform, tmp_path):  # noqa: F811
    def start(workers, auth=None, **settings):
        save(tmp_path, "rows.py", FUNCTION)
        job = {"command": [python(platform), "../rows.py"], "function": "work", **settings}
        config = {"jobs": {"job": job}, "pools": {"default": fixed_pool(workers)}}
        return serve(config | ({"auth": auth} if auth else {}))

    return start


def behind(client, count=64):
    """For each of so many tiny runs, how many its process had waiting behind it."""
    client.send(*["RUN job tiny -"] * count)
    return [int(client.data().split()[1]) for _ in range(count)]


def calls(server):
    words = " ".join(file.read_text() for file in server.folder.glob("calls-*")).split()
    return sorted(int(word) for word in words if word != "-")


def hold_up_a_row(server, client):
    """Runs 0 to 39, of which one waits with others sent behind it. Gives those before the gate."""
    for _ in range(50):
        wait_until(lambda: max(behind(client)) > 0, "a row")
        client.send(*(f"RUN job {'wait' if n == 20 else 'tiny'} {n}" for n in range(40)))
        for _ in range(20):
            client.data()
        waits = server.folder / "waits"
        if wait_until(lambda file=waits: file.exists() and file.read_text(), "the slow run") != "0":
            return
        (server.folder / "gate").touch()
        for _ in range(20):
            client.data()
        for file in waits, server.folder / "gate":
            file.unlink()
    pytest.fail("the slow run never had another behind it")


def test_those_behind_a_slow_run_are_taken_back_and_run_elsewhere(serve_rows):
    server = serve_rows(workers=2)
    client = server.connect()
    hold_up_a_row(server, client)
    wait_until(lambda: calls(server).count(39) == calls(server).count(20), "the rest")
    (server.folder / "gate").touch()
    assert [int(client.data().split()[0]) for _ in range(20)] == list(range(20, 40))
    assert calls(server) == sorted(list(range(40)) * calls(server).count(0))
    assert job_stats(server, "job")["processes_started"] == 2


@linux_only
def test_cancelling_the_slow_run_of_a_row_costs_no_other(serve_rows):
    server = serve_rows(workers=1)
    client = server.connect()
    hold_up_a_row(server, client)

    def the_only_one_running():
        runs = json.loads(server.ask("RUNS job?state=running")[3:])
        return len(runs) == 1 and runs[0]["id"]

    assert server.ask(f"CANCEL {wait_until(the_only_one_running)}").startswith("OK")
    assert client.line().startswith("ERR ")
    assert [int(client.data().split()[0]) for _ in range(19)] == list(range(21, 40))
    assert calls(server) == sorted(list(range(40)) * calls(server).count(0))


def test_each_run_of_a_mixed_load_is_made_once_and_has_its_own_result(serve_rows):
    server = serve_rows(workers=2, max_output_bytes=1000)
    client = server.connect()
    actions = ["tiny"] * 940 + ["nap"] * 50 + ["raise"] * 6 + ["crash", "flood"] * 2
    random.Random(1).shuffle(actions)
    in_rows = 0
    for first in range(0, len(actions), 100):
        part = list(enumerate(actions))[first : first + 100]
        client.send(*(f"RUN job {action} {number}" for number, action in part))
        for number, action in part:
            if action == "crash":
                assert client.line() == "ERR failed exit code 70"
            elif action == "flood":
                assert client.line().startswith("ERR interrupted the job wrote more")
            elif action == "raise":
                assert f"ValueError: {number}" in (line := client.line())
                assert line.count("printed by") == line.count(f"printed by {number}") == 1
            else:
                answer, waiting, _ = map(int, client.data().split())
                assert answer == number
                in_rows += waiting > 0
    assert calls(server) == list(range(len(actions)))
    assert in_rows > 0
    wait_until(lambda: server.pool()["failed"] == 10, "the pool's count")


@linux_only
def test_a_row_keeps_to_one_key_and_to_max_runs(serve_rows):
    keys = {name: key(name, jobs=["job"]) for name in ("ann", "bob")}
    server = serve_rows(workers=1, auth={"keys": keys}, max_runs=150)

    def call_as(name):
        client = server.connect()
        assert client.ask(f"AUTH {name}").startswith("OK")
        client.send(*["RUN job tiny -"] * 300)
        return {client.data().split()[2] for _ in range(300)}

    with ThreadPoolExecutor() as callers:
        assert list(callers.map(call_as, keys)) == [{b"1"}, {b"1"}]
    made = [len(file.read_text().split()) for file in server.folder.glob("calls-*")]
    assert [count for count in made if count] == [150] * 4
