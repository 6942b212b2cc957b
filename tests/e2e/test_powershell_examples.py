"""The docs' Windows examples and the workflow's feature check, under PowerShell 7."""

import os
import re
import shutil
import subprocess

import pytest
from examples import blocks, configs
from scripts import QUIET_POWERSHELL, pwsh, python
from serving import PATIENCE, ROOT, TIDEPOOL, free_range

pytestmark = pytest.mark.not_sanitized("tests the docs and a script")


def powershell(*arguments, cwd, **variables):
    command = [pwsh(), "-NoProfile", "-NonInteractive", *map(str, arguments)]
    env = os.environ | QUIET_POWERSHELL | variables
    options = dict(stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=4 * PATIENCE)
    result = subprocess.run(command, cwd=cwd, env=env, **options)
    assert result.returncode == 0 and not result.stderr, result
    return result.stdout.splitlines()


def test_the_service_examples_pass_their_arguments_intact(tmp_path):
    for program in "tidepool", "msiexec", "notepad", "icacls":
        (tmp_path / program).write_text(
            f'#!/bin/sh\nIFS="|"; printf "%s\\n" "{program}|$*" >>calls\n'
        )
        (tmp_path / program).chmod(0o755)
    (tmp_path / "all.ps1").write_text("".join(blocks("service.md", "powershell")))
    path = f"{tmp_path}:{os.environ['PATH']}"
    powershell("-File", "all.ps1", cwd=tmp_path, PATH=path, ProgramData=r"C:\Program Data")
    calls = (tmp_path / "calls").read_text().splitlines()
    assert {
        r"notepad|C:\Program Data\reports\tidepool.json",
        r"tidepool|install|--account|CORP\robot$",
        r"icacls|D:\reports|/grant|NT SERVICE\tidepool:(OI)(CI)M",
    } <= set(calls)


def test_no_example_is_written_for_cmd():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        examples = "".join(re.findall(r"^```.*?^```", page.read_text(), re.M | re.S))
        assert not re.search(r"%[A-Za-z]{3,}%|start /wait| \^$", examples, re.M), page


def test_the_job_examples(serve):
    top, words = (config["jobs"] for config in configs("jobs.md")[1:3])
    top["top"]["command"][0], words["words"]["command"][0] = python(), pwsh()
    server = serve({"jobs": top | words}, env=os.environ | QUIET_POWERSHELL)
    shutil.copytree(ROOT / "installer/jobs", server.folder / "jobs")
    lines = "".join(blocks("jobs.md", "console")[1:3]).splitlines()
    commands = [f"{line[2:]} --to {server.address()}" for line in lines if line.startswith("$ ")]
    path = f"{TIDEPOOL.parent}:{os.environ['PATH']}"
    printed = powershell("-Command", "\n".join(commands), cwd=server.folder, PATH=path)
    assert printed == [line for line in lines if not line.startswith("$ ")]


def test_the_workflows_feature_check(serve):
    server = serve(env=os.environ | QUIET_POWERSHELL)
    shutil.copytree(ROOT / "installer/jobs", server.folder / "jobs")
    arguments = TIDEPOOL, server.config_file, python(), free_range(4)
    printed = powershell("-File", ROOT / ".github/features.ps1", *arguments, cwd=server.folder)
    assert printed[-1] == "ok: a listener moves though it had a connection"
