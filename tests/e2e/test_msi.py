"""The MSI's tables, which Windows is strict about, and its life under Wine's msiexec."""

import json
import os
import re
import socket
import subprocess

import pytest
from serving import ROOT, listener

pytest_plugins = ["wine"]

ENVIRONMENT_KEY = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment"


@pytest.fixture(scope="module")
def msis(wine, tmp_path_factory):
    """The same program packed as an old version, a new one, and a rebuild of the new one."""

    def pack(version):
        folder = tmp_path_factory.mktemp("msi")
        settings = {"VERSION": version, "OUT": str(folder), "WINDOWS_EXE": str(wine.command[1])}
        subprocess.run([ROOT / "installer/package", "msi"], env=os.environ | settings, check=True)
        return folder / "tidepool.msi"

    return {"old": pack("1.0.0"), "new": pack("1.1.0"), "rebuilt": pack("1.1.0")}


def table(msi, name):
    lines = subprocess.check_output(["msiinfo", "export", msi, name], text=True).splitlines()
    return [dict(zip(lines[0].split("\t"), line.split("\t"))) for line in lines[3:]]


@pytest.fixture
def msiexec(wine, msis):
    return lambda option, which: wine.run(
        "msiexec", option, wine.windows_path(msis[which]), "/qn"
    ).returncode


@pytest.fixture
def installed(wine, msis, msiexec, new_service):
    """The service as the MSI will install it."""
    service = new_service("tidepool")
    service.exe = wine.drive_c / "Program Files/tidepool/tidepool.exe"
    yield service
    for which in msis:
        msiexec("/x", which)


def on_path(wine):
    folders = {key.upper(): text for key, text in wine.registry(ENVIRONMENT_KEY).items()}["PATH"]
    assert "system32" in folders
    return folders.split(";").count("C:\\Program Files\\tidepool\\")


def versions_installed(wine):
    key = r"HKLM\Software\Microsoft\Windows\CurrentVersion\Uninstall"
    products = wine.run("reg", "query", key, "/s").stdout.split("\n\n")
    ours = [product for product in products if re.search(r"DisplayName.* tidepool$", product, re.M)]
    return [re.search(r"DisplayVersion.* (\S+)", product)[1] for product in ours]


def test_actions_run_in_order_inside_the_transaction(msis):
    rows = table(msis["new"], "InstallExecuteSequence")
    order = [row["Action"] for row in sorted(rows, key=lambda row: int(row["Sequence"]))]
    wanted = """FindRelatedProducts LaunchConditions InstallInitialize RemoveExistingProducts
        StopServices CleanUp DeleteServices RemoveEnvironmentStrings RemoveFiles InstallFiles
        WriteEnvironmentStrings InstallServices SetUp StartServices InstallFinalize""".split()
    assert [action for action in order if action in wanted] == wanted
    assert order[order.index("InstallInitialize") + 1] == "RemoveExistingProducts"
    assert len({row["Sequence"] for row in rows}) == len(rows)


def test_custom_actions_are_deferred_and_elevated(msis):
    own_dll, installed_exe, sets_property, ignore_result, deferred, as_system = (
        1,
        18,
        51,
        64,
        1024,
        2048,
    )
    types = {row["Action"]: int(row["Type"]) for row in table(msis["new"], "CustomAction")}
    assert types.pop("SetUp") == own_dll | deferred | as_system
    assert types.pop("CleanUp") == installed_exe | deferred | as_system | ignore_result
    assert {kind & ~as_system for kind in types.values()} == {sets_property}


def test_config_passes_a_uac_prompt_but_not_a_repair(msis):
    properties = {row["Property"]: row["Value"] for row in table(msis["new"], "Property")}
    assert {"CONFIG", "OVERWRITE_CONFIG"} < set(properties["SecureCustomProperties"].split(";"))
    rows = table(msis["new"], "InstallExecuteSequence")
    assert "NOT Installed" in {row["Action"]: row["Condition"] for row in rows}["PlanConfig"]


def test_an_upgrade_keeps_the_firewall_rule(msis):
    rows = table(msis["new"], "InstallExecuteSequence")
    (clean_up,) = [row for row in rows if row["Action"] == "CleanUp"]
    assert "NOT UPGRADINGPRODUCTCODE" in clean_up["Condition"]


def test_the_program_is_versioned_and_every_component_is_64_bit(msis):
    components = {row["KeyPath"]: row["Attributes"] for row in table(msis["new"], "Component")}
    (file,) = [row for row in table(msis["new"], "File") if row["File"] == "tidepool.exe"]
    assert "tidepool.exe" in components and set(components.values()) == {"256"}
    assert file["Version"] == "1.1.0.0"
    assert "tidepool.exe" not in [row["File_"] for row in table(msis["new"], "MsiFileHash")]


def test_install_edit_upgrade_and_uninstall(wine, msiexec, installed):
    assert msiexec("/i", "old") == 0
    assert installed.state() == "running" and on_path(wine) == 1
    assert wine.run(installed.exe, "send", "ECHO", "hello").stdout == "hello\n"
    found = installed.registration()
    assert found["ImagePath"].startswith(r'"C:\Program Files\tidepool\tidepool.exe" service')
    assert found["ObjectName"] == r"NT SERVICE\tidepool"
    assert installed.event_source()["EventMessageFile"].endswith("tidepool.exe")

    installed.write_config({"auth": {"token": "edited"}})
    installed.wait_for_log("reloaded: auth")
    edited = installed.config_file.read_bytes()

    for starts, which in enumerate(["new", "rebuilt"], 2):
        assert msiexec("/i", which) == 0
        assert versions_installed(wine) == ["1.1.0"] and on_path(wine) == 1
        assert installed.ask("AUTH edited").startswith("OK")
        assert installed.ask("ECHO a").startswith("ERR unauthorized")
        installed.do("stop")
        assert installed.log().count(" starting: ") == 2 * starts - 2
        installed.do("start")

    assert msiexec("/i", "old") != 0
    assert versions_installed(wine) == ["1.1.0"] and installed.state() == "running"

    assert msiexec("/x", "rebuilt") == 0
    assert not installed.exe.exists() and on_path(wine) == 0 and versions_installed(wine) == []
    assert installed.registration() is None and installed.event_source() is None
    assert installed.config_file.read_bytes() == edited
    assert installed.log().endswith("[info] stopped\n")


def test_a_taken_port_is_in_the_log_after_an_install(msiexec, installed):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        installed.write_config({"listeners": [listener("work", port=port)]})
        msiexec("/i", "new")
        installed.wait_for_log(f"cannot listen on 127.0.0.1:{port}")


@pytest.fixture
def deploy(wine, msis, tmp_path):
    """Installs with a config of this text. Gives the exit code, and the installer's log."""

    def run(which, text, *properties):
        config, log = tmp_path / "site.json", tmp_path / "msi.log"
        config.write_text(text)
        words = "/i", wine.windows_path(msis[which]), "/qn", "/l*v", wine.windows_path(log)
        result = wine.run("msiexec", *words, f"CONFIG={wine.windows_path(config)}", *properties)
        return result.returncode, log.read_text(errors="replace")

    return run


def site(token, port=0):
    return json.dumps({"listeners": [listener("work", port=port)], "auth": {"token": token}})


def test_a_given_config_is_checked_and_never_overwrites_unasked(deploy, installed):
    code, log = deploy("old", '{"pols": {}}')
    assert code != 0 and 'did you mean "pools"' in log
    assert not installed.config_file.exists()

    assert deploy("old", site("first"))[0] == 0
    assert installed.ask("AUTH first").startswith("OK")
    assert (installed.exe.parent / "docs/jobs.md").exists()
    samples = {file.name for file in (ROOT / "installer/jobs").glob("*.*")}
    assert {file.name for file in (installed.folder / "jobs").iterdir()} == samples

    code, log = deploy("new", site("second"))
    assert code == 0 and "add OVERWRITE_CONFIG=1" in log
    assert installed.ask("AUTH first").startswith("OK")

    assert deploy("rebuilt", site("second"), "OVERWRITE_CONFIG=1")[0] == 0
    assert installed.ask("AUTH second").startswith("OK")
    assert (installed.folder / "tidepool.json.old").read_text() == site("first")


def test_a_failed_start_is_in_the_installers_log_and_the_old_config_stays(deploy, installed):
    installed.write_config()
    before = installed.config_file.read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, log = deploy("new", site("token", port), "OVERWRITE_CONFIG=1")
    assert code != 0 and f"cannot listen on 127.0.0.1:{port}" in log
    assert installed.config_file.read_bytes() == before
