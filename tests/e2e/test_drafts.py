"""What `tidepool add` makes of a script, and what it tells the admin."""

import json
import os
import sys
from pathlib import Path

import pytest
from scripts import TOOLS, pwsh, python, save
from serving import ROOT, tidepool

ARGPARSE = """
import argparse, os, shutil, subprocess, sys
parser = argparse.ArgumentParser()
parser.add_argument({})
options = parser.parse_args()
{}
"""


def draft(script, *options):
    result = tidepool("add", script, "--print", *options)
    assert result.returncode == 0, result
    return json.loads(result.stdout)


def add(tmp_path, config, *arguments):
    (tmp_path / "tidepool.json").write_text(json.dumps(config))
    result = tidepool("add", *arguments, "--config", tmp_path / "tidepool.json")
    return result.returncode, result.stderr.decode()


def test_the_manual_shows_the_real_draft(tmp_path):
    page = (ROOT / "docs/publishing.md").read_text()
    shown = json.loads(page.split("```json\n")[1].split("```")[0])
    script = save(tmp_path, "jobs/sales_chart.py", "")
    script.write_text((ROOT / "installer/jobs/sales_chart.py").read_text())
    assert add(tmp_path, {"job_folder": "jobs"}, script, "--python", "/usr/bin/python3")[0] == 0
    assert json.loads((tmp_path / "jobs/sales_chart.job.json").read_text()) == shown


@pytest.mark.parametrize(
    "source",
    [
        """
        import click
        @click.command()
        @click.argument("sales", type=click.File())
        @click.option("--top-n", default=3, help="how many")
        @click.option("--region", type=click.Choice(["north", "south"]), multiple=True)
        @click.option("--dry-run", is_flag=True)
        def main(sales, top_n, region, dry_run):
            "Ranks sales."
        """,
        """
        import enum, typer
        class Region(str, enum.Enum):
            north = "north"
            south = "south"
        def main(sales: typer.FileText, top_n: int = typer.Option(3, help="how many"),
                 region: list[Region] = [], dry_run: bool = False):
            "Ranks sales."
        typer.run(main)
        """,
    ],
    ids=["click", "typer"],
)
def test_options_become_params(tmp_path, source):
    job = draft(save(tmp_path, "rank.py", source), "--python", python())
    assert job["description"] == "Ranks sales."
    assert job["params"] == {
        "sales": {"type": "file"},
        "top_n": {"type": "integer", "default": 3, "description": "how many"},
        "region": {"type": "text", "choices": ["north", "south"], "list": True, "required": False},
        "dry_run": {"type": "flag"},
    }


@pytest.mark.parametrize(
    "option, use",
    [
        ('"--x"', "os.remove(options.x)"),
        ('"--x"', "os.listdir(options.x)"),
        ('"--x"', 'open(f"/srv/{options.x}.csv")'),
        ('"--x"', 'open(options.x, "r+")'),
        ('"--x"', "subprocess.run(options.x, shell=True)"),
        ('"--x"', "with open(options.x) as file: exec(file.read())"),
        ('"--work-dir"', ""),
        ('"--config-data"', ""),
        ('"--x", default="/var/lib/app"', ""),
        ('"--xml-root", help="the element that wraps the output"', ""),
        ('"--output", help="the file to write, in place of stdout"', ""),
        ('dest="x", nargs="?"', "shutil.rmtree(options.x)"),
    ],
)
def test_a_doubtful_option_is_left_out(tmp_path, option, use):
    script = save(tmp_path, "script.py", ARGPARSE.format(option, use))
    result = tidepool("add", script, "--print", "--python", python())
    job = json.loads(result.stdout)
    assert "params" not in job and job["command"] == [python(), str(script)]
    assert b"is left out" in result.stderr


def test_a_required_path_of_unclear_use_saves_nothing(tmp_path):
    script = save(tmp_path, "purge.py", ARGPARSE.format('"target"', "os.remove(options.target)"))
    code, errors = add(tmp_path, {"job_folder": "jobs"}, script, "--python", python())
    assert code == 2 and "// The argument target is required, but it may name a path" in errors
    assert not (tmp_path / "jobs").exists()


def test_nothing_is_run_and_the_environment_beside_it_is_used(tmp_path):
    mark = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    save(
        tmp_path, "options.py", mark + "def declare(parser): parser.add_argument('--top', type=int)"
    )
    script = save(tmp_path, "script.py", mark + "import options\noptions.declare(None)")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    os.symlink(sys.executable, tmp_path / ".venv/bin/python")
    job = draft(script)
    assert job["command"][0] == str(tmp_path / ".venv/bin/python") and list(job["params"]) == [
        "top"
    ]
    assert not (tmp_path / "ran").exists()


@pytest.mark.not_sanitized("tests the reader, which is Python")
@pytest.mark.parametrize("version", ["python-oldest", "python-newest"])
def test_the_reader_runs_on_each_python(version):
    job = draft(
        ROOT / "installer/jobs/sales_workbook.py", "--python", TOOLS / version / "bin/python"
    )
    assert list(job["params"]) == ["sales", "at_least"] and job["reply"] == "totals.xlsx"


def test_an_installed_launcher_is_followed_into_its_package():
    job = draft(Path("/usr/bin/sqlformat"))
    assert job["params"]["filename"]["type"] == "file" and "reindent" in job["params"]


@pytest.mark.not_sanitized("tests the reader, which is PowerShell")
def test_a_param_block_and_its_help(tmp_path):
    source = """
        <#
        .SYNOPSIS
        Copies rows.
        .PARAMETER Top
        How many.
        #>
        param([Parameter(Mandatory)] $Sales, [ValidateRange(1, 9)] [int] $Top = 3,
              [datetime] $Since, [switch] $Force, [string] $Stale, [string] $OutFile = 'top.csv')
        Import-Csv $Sales | Select-Object -First $Top | Export-Csv $OutFile
        Remove-Item $Stale
    """
    job = draft(save(tmp_path, "rows.ps1", source), "--powershell", pwsh())
    assert (job["description"], job["reply"]) == ("Copies rows.", "top.csv")
    assert job["params"] == {
        "sales": {"type": "file"},
        "top": {"type": "integer", "min": 1, "max": 9, "default": 3, "description": "How many."},
        "since": {"type": "date", "required": False},
        "force": {"type": "flag"},
    }


def test_add_names_what_the_config_lacks_and_keeps_an_existing_file(tmp_path):
    script = save(tmp_path, "Tidy Up.sh", "echo done")
    config = {"listeners": [{"protocol": "work", "port": 7008}]}
    code, errors = add(tmp_path, config, script)
    assert code == 0 and '"job_folder": "jobs"' in errors and '"protocol": "api"' in errors
    file = tmp_path / "jobs/tidy_up.job.json"
    file.write_text("edited")
    code, errors = add(tmp_path, config, script)
    assert code == 2 and "--force" in errors and file.read_text() == "edited"
    assert add(tmp_path, config, script, "--force")[0] == 0 and "Tidy Up.sh" in file.read_text()


@pytest.mark.parametrize(
    "content, argument, cause",
    [
        (b"def (", "script.py", "line 1"),
        (b"\xff\x00", "script.py", "cannot read"),
        (b"def one(): pass", "script.py:two", "no function two; it has one"),
        (b"", "other.py", "no such file"),
    ],
)
def test_a_script_that_cannot_be_read_is_explained(tmp_path, content, argument, cause):
    (tmp_path / "script.py").write_bytes(content)
    result = tidepool("add", tmp_path / argument, "--print", "--python", python())
    assert result.returncode == 2 and cause in result.stderr.decode()


def test_an_annotation_in_prose_names_no_type(tmp_path):
    script = save(tmp_path, "greet.py", 'def greet(name: "Who it is", times: "How often" = 2): ...')
    assert draft(f"{script}:greet")["params"] == {
        "name": {"type": "text"},
        "times": {"type": "integer", "default": 2},
    }


def test_the_argument_body_is_the_input_in_any_letter_case(tmp_path):
    script = save(tmp_path, "echo.py", "def echo(Body): return Body")
    job = draft(f"{script}:echo")
    assert job["stdin"] and "params" not in job
    (tmp_path / "tidepool.json").write_text(json.dumps({"jobs": {"echo": job}}))
    result = tidepool("check", "--config", tmp_path / "tidepool.json")
    assert result.returncode == 0, result
