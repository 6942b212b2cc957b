"""PowerShell 7 cold, fresh and warm: lists, objects, stops, and what must not outlive a run."""

import csv
import json
import os

import pytest
import tidying
from probes import is_running
from scripts import QUIET_POWERSHELL, call, job_stats, pwsh, save
from serving import wait_until
from test_warm_powershell import CASES, INPUT, LAST_CASES

pytestmark = pytest.mark.not_sanitized("tests the runner")

MODES = {
    "cold": {},
    # With a preload, a call always goes through the runner.
    "fresh": {"warm": "powershell", "max_runs": 1, "preload": ["Microsoft.PowerShell.Utility"]},
    "warm": {"warm": "powershell", "max_concurrent": 1},
}
every_mode = pytest.mark.parametrize("mode", MODES)


def job_of(mode, *arguments, script="../script.ps1", **settings):
    command = [pwsh(), "-NoProfile", "-NonInteractive", "-File", script, *arguments]
    return {"command": command, "env": QUIET_POWERSHELL, **MODES[mode], **settings}


@pytest.fixture
def serve_script(serve, tmp_path):
    def start(source, mode, *arguments, **settings):
        save(tmp_path, "script.ps1", source)
        server = serve({"jobs": {"job": job_of(mode, *arguments, **settings)}})
        return server, server.connect()

    return start


@pytest.mark.parametrize(
    "case",
    ["survey", "streams", "bytes", "child", "exit", "throw", "state", "exit handler"],
)
def test_a_spare_does_what_a_cold_process_does(serve, tmp_path, case):
    save(tmp_path, "script.ps1", "param($Who)\n" + (CASES | LAST_CASES)[case])
    server = serve({"jobs": {mode: job_of(mode, "-Who", "王") for mode in ("cold", "fresh")}})
    client = server.connect()
    cold = call(client, "cold", INPUT)
    assert call(client, "fresh", INPUT) == cold


def job_whose_spares(tmp_path, first_do, *arguments, **settings):
    """A fresh job that can run cold. Its spares first do a shell command."""
    source = f"""
        #!/bin/sh
        case $* in *-Command*) {first_do} ;; esac
        exec {pwsh()} "$@"
    """
    program = save(tmp_path, "pwsh", source)
    program.chmod(0o755)
    job = job_of("fresh", *arguments, preload=[], **settings)
    return job | {"command": [str(program), *job["command"][1:]]}


@pytest.mark.parametrize("room", [1, 4])
def test_a_call_that_finds_no_spare_runs_cold(serve, tmp_path, room):
    save(tmp_path, "script.ps1", "$args; [Environment]::GetCommandLineArgs() -contains '-File'")
    wait = "until [ -e ../may-start ]; do sleep 0.05; done"
    job = job_whose_spares(tmp_path, wait, "{who}", params={"who": {}}, max_concurrent=room)
    client = serve({"jobs": {"job": job}}).connect()
    assert call(client, "job", who="ann") == b"ann\nTrue\n"
    (tmp_path / "may-start").touch()
    if room > 1:
        wait_until(lambda: call(client, "job", who="bob") == b"bob\nFalse\n", "a spare's run")


def test_a_secret_waits_for_a_spare(serve_script):
    params = {"word": {"secret": True}}
    source = "[Environment]::CommandLine.Contains($args[0])"
    _, client = serve_script(source, "fresh", "{word}", params=params, preload=[], warm_min=0)
    assert call(client, "job", word="swordfish") == b"False\n"


def test_a_run_without_a_spare_is_counted_and_dies_with_the_server(serve, tmp_path):
    save(tmp_path, "script.ps1", "$PID > written; Move-Item written began; Start-Sleep 100")
    job = job_whose_spares(tmp_path, "exit 1")
    server = serve({"jobs": {"job": job}})
    server.wait_for_log("job job has no warm process")
    client = server.connect()
    client.send("RUN job")
    tidying.wait_until_begun(server, "job")
    assert not job_stats(server, "job")["start_error"]
    server.write_config({"jobs": {"job": job | {"max_concurrent": 3}}})
    wait_until(lambda: job_stats(server, "job")["max_concurrent"] == 3, "the reload")
    assert job_stats(server, "job")["running"] == 1
    server.kill()
    pid = int((server.folder / "began").read_text())
    wait_until(lambda: not is_running(pid), "the script's end")


@every_mode
def test_a_list_is_an_array_and_objects_are_json(serve_script, mode):
    source = """
        param([string[]] $Name, [int[]] $Size, $Last)
        Write-Host 'host'; Write-Warning 'warning'; Write-Error 'error'; [Console]::WriteLine('raw')
        foreach ($one in $Name) {
            [pscustomobject]@{ Name = $one; Size = $Size; Deep = @{ a = @{ b = @{ c = $Last } } } }
        }
    """
    arguments = "-Name", "{name}", "-Size", "{size}", "-Last", "end"
    params = {"name": {"list": True}, "size": {"type": "integer", "list": True}}
    _, client = serve_script(source, mode, *arguments, params=params, objects="json")
    deep = {"a": {"b": {"c": "end"}}}
    client.send("RUN job?name=a,b&name=%24(exit+9)&size=1&size=2", "RUN job?name=%E7%8E%8B&size=3")
    assert json.loads(client.data()) == [
        {"Name": name, "Size": [1, 2], "Deep": deep} for name in ("a,b", "$(exit 9)")
    ]
    assert json.loads(client.data()) == [{"Name": "王", "Size": [3], "Deep": deep}]


def test_objects_of_every_kind(serve_script):
    source = "Invoke-Expression ([Console]::In.ReadToEnd())"
    _, client = serve_script(source, "warm", objects="json")
    for code, data in {
        "": [],
        "1": [1],
        "Get-Content ../script.ps1": [source],
        "[datetime] '2026-03-02'; [DayOfWeek] 1": ["2026-03-02T00:00:00.0000000", "Monday"],
        "@{ Keys = @(); Count = $null }": [{"Keys": [], "Count": None}],
    }.items():
        assert json.loads(call(client, "job", (code + " # and no more").encode())) == data, code
    file = json.loads(call(client, "job", b"@{ file = Get-Item ../script.ps1 }"))[0]["file"]
    assert file["Name"] == "script.ps1" and isinstance(file["Directory"], str)
    assert "must not end in Format-Table" in call(client, "job", b"@{ a = 1 } | Format-Table")
    assert "why" in call(client, "job", b"Write-Warning why; exit 2")


def test_a_csv_has_a_column_for_every_property(serve_script):
    source = """
        [cultureinfo]::CurrentCulture = 'de-DE'
        [pscustomobject]@{ Name = "a`n`"b`""; Size = 1.5 }, [pscustomobject]@{ Tags = 1, 2 }
    """
    table = call(serve_script(source, "cold", objects="csv")[1], "job").decode()
    rows = [["Name", "Size", "Tags"], ['a\n"b"', "1.5", ""], ["", "", "[1,2]"]]
    assert list(csv.reader(table.splitlines(keepends=True))) == rows


@every_mode
def test_a_table_has_no_colour_and_the_servers_modules_are_not_offered(serve, tmp_path, mode):
    save(tmp_path, "script.ps1", "[pscustomobject]@{ Disk = 'data' } | Out-Host; $env:PSModulePath")
    plain = {name: value for name, value in os.environ.items() if name not in ("TERM", "NO_COLOR")}
    server = serve({"jobs": {"job": job_of(mode)}}, env=plain | {"PSModulePath": "/of/another"})
    reply = call(server.connect(), "job")
    assert b"data" in reply and b"Modules" in reply
    assert b"\x1b" not in reply and b"/of/another" not in reply


@every_mode
def test_a_stop_runs_finally(serve_script, mode):
    server, _ = serve_script(tidying.POWERSHELL, mode, grace_ms=30_000)
    tidying.leave_once_begun(server, "job")
    tidying.wait_until_tidied(server, "job")


def test_a_transcript_ends_with_its_run(serve_script):
    source = '$who = "$input"; $null = Start-Transcript "$who.txt"; "result of $who"'
    server, client = serve_script(source, "warm")
    for who in b"ann", b"bob":
        call(client, "job", who)
    transcript = (server.folder / "ann.txt").read_text()
    assert "result of ann" in transcript and "bob" not in transcript
    assert "transcript end" in transcript
    assert job_stats(server, "job")["processes_started"] == 1


def test_a_background_job_does_not_meet_the_next_run(serve_script):
    source = """
        $who = "$input"; $null = Start-ThreadJob { $using:who }
        Get-Job | Wait-Job | Receive-Job -Keep
    """
    server, client = serve_script(source, "warm")
    assert [call(client, "job", who) for who in (b"ann", b"bob")] == [b"ann\n", b"bob\n"]
    server.wait_for_log("the script left a job behind")


def test_an_edit_below_the_folder_and_a_moved_link_take_effect(serve, tmp_path):
    def release(name, value):
        save(tmp_path, f"{name}/lib/rates.psm1", f"class Rates {{ [int] $Tax = {value} }}")
        save(tmp_path, f"{name}/run.ps1", "using module ./lib/rates.psm1\n[Rates]::new().Tax")

    release("first", 1)
    current = tmp_path / "current"
    current.symlink_to("first")
    client = serve({"jobs": {"job": job_of("warm", script="run.ps1", cwd="../current")}}).connect()
    assert call(client, "job") == b"1\n"
    save(tmp_path, "first/lib/rates.psm1", "class Rates { [int] $Tax = 2 }")
    assert call(client, "job") == b"2\n"
    release("second", 3)
    os.unlink(current)
    current.symlink_to("second")
    assert call(client, "job") == b"3\n"


@pytest.mark.parametrize("file", ["app/counter.psm1", "installed/counter/counter.psm1"])
def test_a_preloaded_module_stays_loaded_until_it_is_edited(serve, tmp_path, file):
    save(tmp_path, file, "$count = 0; function Step-Count { (++$script:count) }")
    save(tmp_path, "app/run.ps1", "Step-Count")
    env = {"PSModulePath": str(tmp_path / "installed"), **QUIET_POWERSHELL}
    job = job_of("warm", script="../app/run.ps1", preload=["counter"], env=env)
    client = serve({"jobs": {"job": job}}).connect()
    assert [call(client, "job") for _ in range(2)] == [b"1\n", b"2\n"]
    save(tmp_path, file, "throw 'no licence'")
    failure = call(client, "job")
    assert "the preload counter failed" in failure and "no licence" in failure
