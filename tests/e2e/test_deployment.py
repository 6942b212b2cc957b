"""Rolling out under Wine: the MSI's CONFIG, `apply`, the script for many servers, and `status`."""

import json
import os
import re
import socket
import subprocess

import pytest
from certificates import TlsClient
from scripts import QUIET_POWERSHELL, call, pwsh, python, save
from serving import PATIENCE, ROOT, listener, wait_until
from test_msi import installed, msiexec, msis, table  # noqa: F401
from test_windows_exe import resources  # noqa: F401

pytest_plugins = ["wine"]


def make_site(folder, greeting="hello", **config):
    """A script beside the config, and a job file whose script needs a module and a secret."""
    save(folder, "beside.py", f"print('{greeting}')")
    save(folder, "jobs/helper.py", "import os; secret = os.environ['SECRET']")
    save(folder, "jobs/inner.py", "import helper; print(helper.secret)")
    save(folder, "secrets/db", "s3\n")
    save(folder, "unrelated.txt", "")
    inner = {
        "command": [python("windows"), "inner.py"],
        "env": {"SECRET": {"file": "../secrets/db"}},
    }
    save(folder, "jobs/inner.job.json", json.dumps(inner))
    jobs = {"beside": {"command": [python("windows"), "beside.py"]}, **config.pop("jobs", {})}
    config = {"listeners": [listener("work")], "job_folder": "jobs", "jobs": jobs, **config}
    return save(folder, "tidepool.json", json.dumps(config))


def output_of(service, job):
    with service.connect() as client:
        return call(client, job).strip()


@pytest.fixture
def install(wine, msis, tmp_path):  # noqa: F811
    def run(which, *properties):
        log = tmp_path / "msi.log"
        words = "/i", wine.windows_path(msis[which]), "/qn", "/l*v", wine.windows_path(log)
        return wine.run("msiexec", *words, *properties).returncode, log.read_text(errors="replace")

    return run


def test_config_brings_its_files_and_the_same_msi_refuses_another(
    wine, install, installed, msis, authority, tmp_path  # noqa: F811
):
    site = tmp_path / "site"
    authority.issue("site")
    authority.export("site", "password")
    tls = {"certificate": "site.pfx", "password": "password"}
    lost = {"lost": {"command": [python("windows"), "lost.py"]}}
    config = make_site(site, listeners=[listener("work", tls=tls)], jobs=lost)
    (site / "site.pfx").write_bytes(authority.read("site.pfx"))
    given = f"CONFIG={wine.windows_path(config)}"

    code, log = install("new", given)
    assert code == 0 and "a job cannot start: jobs.lost" in log and "jobs.beside" not in log
    with TlsClient(installed.port(), authority) as client:
        assert [call(client, job).strip() for job in ("beside", "inner")] == [b"hello", b"s3"]
    assert not (installed.folder / "unrelated.txt").exists()

    before, starts = installed.config_file.read_bytes(), installed.log().count(" starting: ")
    make_site(site, "changed")
    assert install("new", given, "OVERWRITE_CONFIG=1")[0] != 0
    assert installed.config_file.read_bytes() == before and installed.state() == "running"
    assert installed.log().count(" starting: ") == starts
    # Windows shows and logs a launch condition's text. Wine does not log it.
    conditions = {
        row["Condition"]: row["Description"] for row in table(msis["new"], "LaunchCondition")
    }
    assert 'tidepool apply "[CONFIG]"' in conditions["NOT Installed OR NOT CONFIG OR REMOVE"]
    installed.do("apply", wine.windows_path(config))
    assert output_of(installed, "beside") == b"changed"


def test_the_installers_log_keeps_brackets(wine, install, installed, tmp_path):  # noqa: F811
    wrong = [listener("echo"), listener("http"), listener("work", port="{[::1]}")]
    config = make_site(tmp_path / "site", listeners=wrong)
    code, log = install("new", f"CONFIG={wine.windows_path(config)}")
    said = "".join(line for line in log.splitlines() if "SetUp: " in line)
    assert code != 0 and "listeners[2]" in said and "{[::1]}" in said


def test_an_upgrade_keeps_an_account_that_needs_no_password(wine, install, installed):  # noqa: F811
    def run_as(account):
        key = r"HKLM\SYSTEM\CurrentControlSet\Services\tidepool"
        assert wine.run("reg", "add", key, "/v", "ObjectName", "/d", account, "/f").returncode == 0

    assert install("old")[0] == 0
    run_as(r"CORP\robot$")
    assert install("new")[0] == 0 and "account: CORP\\robot$\n" in installed.do("status")

    run_as(r"CORP\person")
    code, log = install("rebuilt")
    assert code == 0 and r"ran as CORP\person, whose password" in log
    assert installed.registration()["ObjectName"] == r"NT SERVICE\tidepool"


def test_a_user_cannot_choose_the_account(msis):  # noqa: F811
    properties = {row["Property"]: row["Value"] for row in table(msis["new"], "Property")}
    assert "EARLIER_ACCOUNT" not in properties["SecureCustomProperties"]
    assert properties["LIMITUI"] == "1"
    assert "AppSearch" not in [row["Action"] for row in table(msis["new"], "InstallUISequence")]
    steps = {row["Action"]: row for row in table(msis["new"], "InstallExecuteSequence")}
    assert steps["InstallServices"]["Condition"] == "NOT (Installed AND EARLIER_ACCOUNT)"


def test_a_config_that_cannot_apply_leaves_every_file_as_it_was(wine, service, tmp_path):
    config = wine.windows_path(make_site(tmp_path))
    service.do("apply", config)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        make_site(tmp_path, "changed", listeners=[listener("work", port=port)])
        refused = service.attempt("apply", config)
        assert refused.returncode == 2 and f":{port}: Address already in use" in refused.stderr
    assert output_of(service, "beside") == b"hello"
    assert not list(service.folder.rglob("*.tidepool-*"))
    service.do("reload")


def test_a_broken_job_file_is_refused_before_it_replaces_a_good_one(wine, service, tmp_path):
    config = wine.windows_path(make_site(tmp_path))
    service.do("apply", config)
    save(tmp_path, "jobs/inner.job.json", '{"command": [')
    refused = service.attempt("apply", config)
    assert refused.returncode == 2 and "inner.job.json" in refused.stderr and not refused.stdout
    service.do("restart")
    assert output_of(service, "inner") == b"s3"


def test_a_stopped_service_refuses_a_certificate_that_it_could_not_open(
    wine, service, authority, tmp_path
):
    authority.issue("site")
    authority.export("site", "right")
    tls = {"certificate": "site.pfx", "password": "wrong"}
    config = make_site(tmp_path / "site", listeners=[listener("work", tls=tls)])
    (tmp_path / "site/site.pfx").write_bytes(authority.read("site.pfx"))
    service.do("stop")
    refused = service.attempt("apply", wine.windows_path(config))
    assert refused.returncode == 2 and "listeners[0].tls" in refused.stderr
    service.do("start")


def test_a_missing_job_folder_and_an_expired_key_get_a_warning(wine, service, tmp_path):
    keys = {"old": {"sha256": "0" * 64, "jobs": ["*"], "expires": "2020-01-31"}}
    config = make_site(tmp_path, job_folder="job", auth={"keys": keys})
    said = service.attempt("apply", wine.windows_path(config)).stderr
    assert re.search(r"warning: job_folder: .*job does not exist", said)
    assert "warning: auth.keys.old: it has expired; its last day was 2020-01-31" in said


# In place of PowerShell remoting, each server is this machine. Its tidepool.exe runs under Wine.
REMOTING = """
function New-PSSession($ComputerName) {
    if ($ComputerName -eq 'down') { throw 'no answer' }
    $ComputerName
}
function Remove-PSSession {}
function Invoke-Command($Session, $ScriptBlock, [array] $ArgumentList) {
    & $ScriptBlock @ArgumentList
}
function Copy-Item($LiteralPath, $Destination, [switch] $Recurse, $ToSession) {
    Microsoft.PowerShell.Management\\Copy-Item $LiteralPath $Destination -Recurse:$Recurse
}
& $args[0] -Folder $args[1] -ComputerName $args[2].Split(',') -Name pool-test
exit $LASTEXITCODE
"""


def test_the_script_pushes_to_each_server_and_names_those_that_fail(wine, service, tmp_path):
    wrapper = f'#!/bin/sh\nexec wine "{wine.command[1]}" "$1" "Z:$2" "$3" "$4"\n'
    save(tmp_path, "tidepool/tidepool.exe", wrapper).chmod(0o755)
    folders = {"ProgramFiles": str(tmp_path), "ProgramData": str(service.folder.parent)}
    script = save(tmp_path, "remoting.ps1", REMOTING), ROOT / "installer/push-config.ps1"

    def push(servers):
        return subprocess.run(
            [pwsh(), "-NoProfile", "-File", *script, tmp_path / "site", servers],
            env=os.environ | wine.env | QUIET_POWERSHELL | folders,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=6 * PATIENCE,
        )

    make_site(tmp_path / "site")
    pushed = push("one,")  # As from a list that ends with a blank line.
    assert pushed.returncode == 0 and pushed.stdout.startswith("one: applied: "), pushed
    assert output_of(service, "inner") == b"s3"

    make_site(tmp_path / "site", jobs={"lost": {"command": [python("windows"), "lost.py"]}})
    pushed = push("one")
    assert pushed.returncode == 1 and pushed.stdout.startswith("one: applied, but A JOB CANNOT ")

    make_site(tmp_path / "site", "changed", pols={})
    pushed = push("down,one")
    down, one = pushed.stdout.splitlines()
    assert pushed.returncode == 1 and down == "down: FAILED: no answer"
    assert one.startswith("one: FAILED: ") and 'did you mean "pools"' in one
    assert output_of(service, "beside") == b"hello" and not list(service.folder.glob("incoming*"))


def test_the_events_of_a_trouble_have_messages(resources):  # noqa: F811
    found = re.findall(r"MessageId = 0x(\w+)\s+A critical trouble (\w+): %1", resources)
    assert found == [("5", "began"), ("6", "ended")]


def test_status_shows_troubles_with_no_listener_to_ask(service, authority):
    def status(*options):
        return service.attempt("status", *options)

    def serve_certificate(days):
        tls = {part: "Z:" + file for part, file in authority.issue(f"s{days}", days=days).items()}
        service.write_config({"listeners": [listener("echo", tls=tls)]})
        service.do("reload")

    serve_certificate(-1)
    wait_until(lambda: status("--check").returncode == 1, "the trouble")
    assert "critical: certificate " in status().stdout and status().returncode == 0
    [trouble] = json.loads(status("--json").stdout)["troubles"]
    assert trouble["severity"] == "critical"

    serve_certificate(20)
    wait_until(lambda: status("--check").returncode == 0, "the trouble to end")
    assert "troubles: none" in status().stdout

    service.do("stop")
    stopped = status("--json", "--check")
    assert stopped.returncode == 1 and json.loads(stopped.stdout)["state"] == "stopped"
