"""A draft gives callers no server path and no secret, and making it runs none of the script."""

import json
import os
import subprocess
import sys

import pytest
from scripts import pwsh, python, save
from serving import PATIENCE, TIDEPOOL, tidepool

FOLDER = '"folder", nargs="?", default="."'
UPLOAD = '"sales", type=open'
WORDS = '"words", nargs="+"'


def declaring(*arguments):
    lines = [f"parser.add_argument({one})" for one in arguments]
    return "\n".join(["import argparse", "parser = argparse.ArgumentParser()", *lines, ""])


def add(tmp_path, source):
    return tidepool("add", save(tmp_path, "script.py", source), "--print", "--python", python())


@pytest.mark.parametrize(
    "source",
    [
        declaring(FOLDER, WORDS),
        declaring(UPLOAD + ', nargs="+"', WORDS),
        declaring(FOLDER) + 'parser.add_subparsers().add_parser("say").add_argument("words")',
        """
        import click
        @click.command()
        @click.argument("words", nargs=-1, required=True)
        @click.argument("folder", type=click.Path(file_okay=False), required=False)
        def main(words, folder): pass
        """,
    ],
    ids=["left-out", "uploads", "subcommand", "click"],
)
def test_values_that_could_reach_a_path_are_not_offered(tmp_path, source):
    result = add(tmp_path, source)
    assert result.returncode == 2 and b"words is required, but a value of it" in result.stderr


@pytest.mark.parametrize("before", [[UPLOAD + ', nargs="?"'], ['"word", nargs="?"', UPLOAD]])
def test_a_caller_cannot_leave_a_place_for_a_list_to_fill(tmp_path, before):
    params = json.loads(add(tmp_path, declaring(*before, WORDS)).stdout)["params"]
    assert params["words"]["list"] and not any("required" in one for one in params.values())


@pytest.mark.parametrize(
    "settings",
    [
        'default="hunter2", help="is %(default)s"',
        'default="hunter2", help="is hunter2"',
        'default=["hunter2"], nargs="*", help="is %(default)s"',
    ],
)
def test_help_does_not_show_a_secret_default(tmp_path, settings):
    result = add(tmp_path, declaring('"--token", ' + settings))
    assert json.loads(result.stdout)["params"]["token"]["description"] == "is ..."
    assert b"hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("reader", ["on PATH", "chosen", "the only one"])
def test_an_environment_is_read_and_not_run(tmp_path, reader):
    venv, mark = tmp_path / ".venv", tmp_path / "ran"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/python*/site-packages")
    save(tmp_path, "source/tool.py", "def main(parser): parser.add_argument('--top', type=int)")
    (packages / "tool.pth").write_text(f"{tmp_path}/source\nimport os; os.mkdir({str(mark)!r})\n")
    script = save(tmp_path, "script.py", "from tool import main\nmain()")
    own = venv / "bin/python"
    if reader == "on PATH":
        own.unlink()
        own.write_text(f"#!/bin/sh\n: > '{mark}'\n")
        own.chmod(0o755)
    words = [TIDEPOOL, "add", script, "--print", *(["--python", own] if reader == "chosen" else [])]
    path = str(tmp_path) if reader == "the only one" else os.path.dirname(sys.executable)
    result = subprocess.run(
        words, env={**os.environ, "PATH": path}, capture_output=True, timeout=PATIENCE
    )
    assert result.returncode == 0 and not mark.exists(), result
    job = json.loads(result.stdout)
    assert job["command"][0] == str(own) and list(job["params"]) == ["top"]


@pytest.mark.not_sanitized("tests the reader, which is PowerShell")
def test_a_switch_does_not_hide_the_path_after_it(tmp_path):
    source = """
        param($A, $B, $C, $D, $E, $Lines, $Word)
        function Clear-Old([switch] $Quiet, $Say, $What) { Write-Host $Say; Remove-Item $What }
        Remove-Item -Recurse -Confirm:$false $A
        Remove-Item -Verbose $B
        Clear-Old -Quiet $Word $C
        Clear-Old -Verbose:$false $D -Say $Word
        Clear-Old -What:$E
        Get-Content /var/log/app -Tail $Lines
    """
    result = tidepool("add", save(tmp_path, "old.ps1", source), "--print", "--powershell", pwsh())
    assert result.returncode == 0, result
    params = json.loads(result.stdout)["params"]
    assert {name: one["type"] for name, one in params.items()} == {"lines": "text", "word": "text"}
