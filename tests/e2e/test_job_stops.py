"""How a run is asked to stop, and what a failed one says for itself."""

import json
import os

import pytest
import tidying
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import is_running
from runs import start, wait_for_state
from scripts import PYTHON_MODES, QUIET_POWERSHELL, call, pwsh, python, save
from serving import wait_until

pytest_plugins = ["wine"]


def cancel_once_begun(server, job):
    run = start(server, job)
    tidying.wait_until_begun(server, job)
    assert server.ask(f"CANCEL {run}").startswith("OK")
    return run


@pytest.mark.parametrize("mode", PYTHON_MODES)
@pytest.mark.parametrize("cause", ["cancel", "reset"])
def test_a_stopped_script_tidies_up(serve, platform, tmp_path, mode, cause):  # noqa: F811
    save(tmp_path, "tidy.py", tidying.PYTHON)
    job = {"command": [python(platform), "../tidy.py"], "grace_ms": 20000, **PYTHON_MODES[mode]}
    server = serve({"jobs": {"job": job}})
    if cause == "cancel":
        wait_for_state(server, cancel_once_begun(server, "job"), "cancelled")
    else:
        tidying.leave_once_begun(server, "job")
    tidying.wait_until_tidied(server, "job")


def test_a_script_of_the_installed_service_tidies_up(new_service):
    service = new_service("pool-test")
    service.do("install")
    save(service.folder, "tidy.py", tidying.PYTHON)
    job = {"command": [python("windows"), "tidy.py"], "grace_ms": 20000}
    service.write_config({"jobs": {mode: job | keys for mode, keys in PYTHON_MODES.items()}})
    service.do("start")
    for mode in PYTHON_MODES:
        cancel_once_begun(service, mode)
        tidying.wait_until_tidied(service, mode)
        wait_until(lambda name=mode: not running(service, name), "the run's end")
        tidying.remove_marks(service)
    service.do("stop")


def running(server, job):
    return json.loads(server.ask("STATS")[3:])["jobs"][job]["running"]


@linux_only
def test_a_shells_trap_runs_and_one_that_will_not_stop_is_killed(serve):
    script = "trap 'echo >>trapped' INT; echo $$ >pid; mv pid began; while :; do sleep 0.05; done"
    server = serve({"jobs": {"job": {"command": ["sh", "-c", script], "grace_ms": 1500}}})
    cancel_once_begun(server, "job")
    shell = int((server.folder / "began").read_text())
    wait_until(lambda: not is_running(shell), "the kill")
    assert (server.folder / "trapped").read_text() == "\n"


@linux_only
@pytest.mark.not_sanitized("tests PowerShell")
def test_powershell_tidies_up(serve, tmp_path):
    save(tmp_path, "tidy.ps1", tidying.POWERSHELL)
    command = [pwsh(), "-NoProfile", "-File", "../tidy.ps1"]
    job = {"command": command, "grace_ms": 20000, "env": QUIET_POWERSHELL}
    server = serve({"jobs": {"job": job}})
    cancel_once_begun(server, "job")
    tidying.wait_until_tidied(server, "job")


@linux_only
def test_a_failure_quotes_its_evidence(serve, tmp_path):
    save(tmp_path, "library.py", "".join(f"def f{n}(): f{n + 1}()\n" for n in range(60)))
    save(tmp_path, "report.py", "import library\nlibrary.f0()\n")
    jobs = {
        "deep": {"command": [python(), "../report.py"]},
        "prints": {"command": ["sh", "-c", "echo no such customer; exit 2"]},
        "slow": {"command": ["sh", "-c", "echo connecting >&2; sleep 100"], "timeout_ms": 1500},
    }
    client = serve({"jobs": jobs}).connect()
    deep = call(client, "deep")
    assert deep.startswith("ERR failed exit code 1: NameError") and len(deep) < 1500
    assert 'report.py", line 2, in <module>\\n    library.f0()\\n  ...' in deep
    assert call(client, "prints") == "ERR failed exit code 2: no such customer"
    assert call(client, "slow") == "ERR interrupted the job ran for timeout_ms (1500): connecting"


@linux_only
def test_a_job_inherits_neither_colour_nor_powershells_modules(serve):
    names = "NO_COLOR", "FORCE_COLOR", "PSModulePath"
    job = {"command": ["sh", "-c", "echo " + ",".join(f"${name}" for name in names)]}
    jobs = {"plain": job, "own": job | {"env": {"FORCE_COLOR": "2", "PSModulePath": "/own"}}}
    inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    server = serve({"jobs": jobs}, env=inherited | {"FORCE_COLOR": "1", "PSModulePath": "/7"})
    assert call(server.connect(), "plain") == b"1,,\n"
    assert call(server.connect(), "own") == b",2,/own\n"
