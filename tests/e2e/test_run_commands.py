"""tidepool call --detach and --follow, and tidepool runs."""

import json
import subprocess

from probes import child_job, gated_job, open_gate
from runs import wait_for_state
from serving import PATIENCE, TIDEPOOL, tidepool


def command(server, *arguments, **options):
    return tidepool(*arguments, "--to", server.address(), **options)


def detach(server, job, **options):
    return command(server, "call", job, "--detach", **options).stdout.decode().removesuffix("\n")


def test_follow_prints_output_as_it_is_written(serve, spawn):
    server = serve({"jobs": {"talk": child_job("say", "one", "wait-for", "gate", "say", "two")}})
    call = [TIDEPOOL, "call", "talk", "--follow", "--to", server.address()]
    follower = spawn(call, stdout=subprocess.PIPE)
    assert follower.stdout.read(3) == b"one"
    open_gate(server)
    assert follower.stdout.read() == b"two" and follower.wait(PATIENCE) == 0


def test_follow_gives_all_of_a_large_output(serve):
    server = serve({"jobs": {"big": child_job("write", 0, 3_500_000, max_output_bytes=1 << 22)}})
    run = detach(server, "big")
    for _ in ("while it may run", "from the disk"):
        assert command(server, "runs", run, "--follow").stdout == b"o" * 3_500_000


def test_follow_fails_as_the_job_does_and_tells_of_retries(serve):
    server = serve({"jobs": {"bad": child_job("fail", 3, retries=1)}})
    result = command(server, "call", "bad", "--follow", stdin=b"no such file")
    assert result.returncode == 1
    assert b"attempt 1 failed" in result.stderr
    assert result.stderr.endswith(b"failed: exit code 3: no such file\n")


def test_runs_lists_shows_and_cancels(serve):
    server = serve({"jobs": {"wait": gated_job(), "bad": child_job("fail", 3)}})
    assert command(server, "runs").stdout == b"no runs\n"
    waiting, bad = detach(server, "wait"), detach(server, "bad", stdin=b"two\nlines")
    wait_for_state(server, waiting, "running")
    wait_for_state(server, bad, "failed")

    table = [line.split()[:3] for line in command(server, "runs").stdout.decode().splitlines()]
    assert table == [["id", "job", "state"], [bad, "bad", "failed"], [waiting, "wait", "running"]]
    for choice in (["--state", "running"], ["--job", "wait"]):
        listed = json.loads(command(server, "runs", "--json", *choice).stdout)
        assert [run["id"] for run in listed] == [waiting]
    assert b"exit code 3" in command(server, "runs", bad).stdout

    assert command(server, "runs", waiting, "--cancel").stdout == b"cancelled\n"
    assert command(server, "runs", bad, "--cancel").stdout == b"it had already ended: failed\n"
    assert json.loads(command(server, "runs", waiting, "--json").stdout)["state"] == "cancelled"
    assert command(server, "runs", waiting, "--follow").returncode == 1
    assert command(server, "runs", "nothing").returncode == 1
    assert command(server, "runs", "--cancel").returncode == 2
