"""Windows Python and PowerShell 7 for Windows, in every mode, as jobs of the installed service."""

import json

import tidying
from scripts import QUIET_POWERSHELL, call, python, save, tool

pytest_plugins = ["wine"]

PYTHON = f"""{tidying.PYTHON_FUNCTION}
    import os, sys
    def main(who, body):
        if who == "hang":
            work()
        if who == "fail":
            raise ValueError("no customer")
        return "%s %d %s" % (who, len(body), os.environ["TIDEPOOL_PARAM_WHO"])
    if __name__ == "__main__":
        print(main(sys.argv[1], sys.stdin.read()), end="")
"""
POWERSHELL = f"""
    param($Who)
    if ($Who -eq 'hang') {{ {tidying.POWERSHELL} }}
    if ($Who -eq 'fail') {{ throw 'no customer' }}
    "$Who $([Console]::In.ReadToEnd().Length) $env:TIDEPOOL_PARAM_WHO"
"""
OBJECTS = """
    param([string[]] $Name)
    Write-Host 'host'; Write-Warning 'warning'
    $Name | ForEach-Object { [pscustomobject]@{ Name = $_ } }
"""


def modes(runner, command, **settings):
    cold = {"command": command, "grace_ms": 30_000, "env": QUIET_POWERSHELL, **settings}
    warm = {**cold, "warm": runner, "max_concurrent": 1}
    return {"cold": cold, "fresh": {**warm, "max_runs": 1}, "warm": warm}


def powershell(script, *arguments):
    program = "Z:" + tool("windows-powershell/powershell/pwsh.exe")
    return [program, "-NoProfile", "-NonInteractive", "-File", script, *arguments]


def start(new_service, script, source, jobs):
    service = new_service("pool-test")
    service.do("install")
    save(service.folder, script, source)
    service.write_config({"jobs": jobs})
    service.do("start")
    return service


def check_answers_and_stops(service, jobs):
    for job in jobs:
        with service.connect() as client:
            for who, size in ("ann", 3), ("bob", 100_000), ("ann", 0):
                reply = call(client, job, b"x" * size, who=who)
                assert reply.rstrip() == f"{who} {size} {who}".encode(), job
            failure = call(client, job, who="fail")
            assert failure.startswith("ERR failed exit code 1: ") and "no customer" in failure, job
        tidying.leave_once_begun(service, f"{job}?who=hang")
        tidying.wait_until_tidied(service, job)
        tidying.remove_marks(service)
    service.do("stop")


def test_python(new_service):
    command, params = [python("windows"), "script.py"], {"who": {}}
    jobs = modes("python", [*command, "{who}"], params=params)
    jobs["function"] = {**jobs["cold"], "command": command, "function": "main"}
    check_answers_and_stops(start(new_service, "script.py", PYTHON, jobs), jobs)


def test_powershell(new_service):
    jobs = modes("powershell", powershell("script.ps1", "-Who", "{who}"), params={"who": {}})
    jobs["fresh"]["preload"] = ["Microsoft.PowerShell.Utility"]  # So that no call runs cold.
    check_answers_and_stops(start(new_service, "script.ps1", POWERSHELL, jobs), jobs)


def test_powershell_lists_and_objects(new_service):
    command = powershell("script.ps1", "-Name", "{name}")
    jobs = modes("powershell", command, params={"name": {"list": True}}, objects="json")
    service = start(new_service, "script.ps1", OBJECTS, jobs)
    with service.connect() as client:
        for job in *jobs, "warm":
            client.send(f"RUN {job}?name=a+b&name=%E7%8E%8B")
            assert json.loads(client.data()) == [{"Name": "a b"}, {"Name": "王"}], job
    service.do("stop")
