"""Large input and output go through files beside the store, which do not outlast their runs."""

import glob
import hashlib
import random

import pytest
from calling import get_json, output_at_end, problem, raw, request, start, with_api
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import child_job, open_gate
from runs import stored_at
from serving import wait_until

pytest_plugins = ["wine"]

LARGE = {"max_input_bytes": 1 << 30, "max_output_bytes": 1 << 30}
JOBS = {
    "copy": child_job("cat", **LARGE),
    "later": child_job("wait-for", "gate", "cat", max_concurrent=1, **LARGE),
}
CONTENT = random.Random(1).randbytes(5 << 20)


@pytest.fixture
def config(tmp_path):
    return with_api(stored_at(tmp_path, {"jobs": JOBS}))


def spooled(folder):
    """Path.glob would raise if a run's folder were deleted while it looks."""
    return [folder / name for name in glob.glob("store/runs.db-files/*/*", root_dir=folder)]


def same(content):
    return hashlib.sha256(content).digest() == hashlib.sha256(CONTENT).digest()


def test_an_attached_run_leaves_nothing_and_a_small_one_touches_no_disk(serve, config, tmp_path):
    server = serve(config)
    assert request(server, "POST", "/jobs/copy", b"small").body == b"small"
    assert not (tmp_path / "store").exists()
    assert same(request(server, "POST", "/jobs/copy", CONTENT).body)
    wait_until(lambda: not spooled(tmp_path))


def test_a_kill_keeps_a_queued_runs_input_and_no_other(serve, config, tmp_path):
    server = serve(config)
    start(server, "/jobs/later")
    queued = start(server, "/jobs/later", CONTENT)
    unfinished = server.connect("api")
    unfinished.write(raw("POST /jobs/copy HTTP/1.1", body=CONTENT)[:-1])
    wait_until(lambda: len(spooled(tmp_path)) == 2)
    server.kill()

    server = serve(config)
    open_gate(server)
    assert same(output_at_end(server, queued))
    wait_until(lambda: [path.name for path in spooled(tmp_path)] == ["output-1"])
    server.kill()
    assert same(output_at_end(serve(config), queued))


@linux_only
def test_spools_are_private_counted_and_deleted_with_their_run(serve, config, tmp_path):
    config["runs"]["max_bytes"] = 12 << 20
    server = serve(config, umask=0)
    first = start(server, "/jobs/later", CONTENT)
    assert {path.stat().st_mode & 0o77 for path in spooled(tmp_path)[0].parents[:3]} == {0}
    refused = request(server, "POST", "/jobs/copy", CONTENT * 2)
    assert problem(refused) == (503, "busy") and b"runs.max_bytes" in refused.body

    open_gate(server)
    assert same(output_at_end(server, first))
    assert server.stats()["runs"]["bytes"] > len(CONTENT)
    config["runs"]["keep_ms"] = 1
    server.write_config(config)
    wait_until(lambda: get_json(server, "/runs") == [] and not spooled(tmp_path))


@linux_only
def test_with_no_disk_a_released_jobs_output_stays_in_memory(serve, tmp_path):
    (tmp_path / "store").write_text("a file in the folder's place")
    jobs = JOBS | {"released": child_job("write", 0, 5 << 20, max_output_bytes=5 << 20)}
    server = serve(with_api(stored_at(tmp_path, {"jobs": jobs})))
    assert request(server, "POST", "/jobs/released").body == b"o" * (5 << 20)
    assert problem(request(server, "POST", "/jobs/copy", CONTENT * 4)) == (503, "unavailable")
