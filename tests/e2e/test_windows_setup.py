"""Follows docs/windows-setup.md under Wine, with its own commands and its own config."""

import io
import json
import re
import shlex
import shutil
import subprocess

import et_xmlfile
import openpyxl
import pytest
import requests
from examples import blocks, configs
from scripts import python
from serving import PATIENCE
from test_packages import pack

pytest_plugins = ["wine"]

PAGE = "windows-setup.md"


@pytest.fixture
def installed(wine, new_service, tmp_path):
    service = new_service("tidepool")
    service.exe = wine.drive_c / "Program Files/tidepool/tidepool.exe"
    msi = wine.windows_path(pack("msi", tmp_path, WINDOWS_EXE=str(wine.command[1])))
    assert wine.run("msiexec", "/i", msi, "/qn").returncode == 0
    yield service
    wine.run("msiexec", "/x", msi, "/qn")


def make_environment(wine, folder):
    """With Debian's copy of the packages, in place of pip and the network."""
    venv = folder / ".venv"
    words = "wine", python("windows"), "-m", "venv", "--without-pip", wine.windows_path(venv)
    # Under Wine, Python starts only if its streams are pipes.
    made = subprocess.run(words, env=wine.env, input=b"", capture_output=True, timeout=4 * PATIENCE)
    assert made.returncode == 0, made
    for package in openpyxl, et_xmlfile:
        shutil.copytree(package.__path__[0], venv / "Lib/site-packages" / package.__name__)


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def test_a_colleague_uploads_a_workbook_and_gets_one_back(wine, installed, authority):
    jobs = installed.folder / "jobs"
    make_environment(wine, jobs)
    authority.issue("site")
    shutil.copy(authority.export("site", "the export's password")["certificate"], installed.folder)

    printed = ""
    for line in "".join(blocks(PAGE, "powershell")).splitlines():
        if line.startswith("notepad "):
            [config] = configs(PAGE)
            key = re.search(r'^ *"alice": .*', printed, re.M)[0]
            config["auth"]["keys"] = json.loads("{" + key + "}")
            for listener in config["listeners"]:
                listener.update(address="127.0.0.1", port=0)
            installed.write_config(config)
        elif line.startswith("tidepool "):
            done = wine.run(installed.exe, *shlex.split(line)[1:], cwd=jobs)
            assert done.returncode == 0 and "warning" not in done.stderr, done
            printed += done.stdout

    port = re.findall(r"^listening: api \S+:(\d+)", printed, re.M)[-1]
    with requests.Session() as alice:
        alice.trust_env, alice.verify = False, str(authority.root)

        def ask(method, path, **options):
            url = f"https://localhost:{port}{path}"
            return alice.request(method, url, timeout=6 * PATIENCE, **options)

        assert ask("GET", "/", headers={"Accept": "text/html"}).status_code == 200
        assert ask("POST", "/jobs/sales_workbook").status_code == 401
        alice.headers["Authorization"] = "Bearer " + re.search(r"^tp_\S+", printed, re.M)[0]
        sales = workbook([("name", "amount"), ("Zoë", 2), ("Al", 1), ("Zoë", 3)])
        form = {"files": {"sales": ("März.xlsx", sales)}, "headers": {"Prefer": "respond-async"}}
        run = ask("POST", "/jobs/sales_workbook", **form).headers["Location"]
        ask("GET", f"{run}/output?follow")
        status = ask("GET", run).json()
        assert (status["state"], status["caller"]) == ("ok", "alice"), status
        result = ask("GET", f"{run}/files/{status['files'][0]['name']}").content
    totals = openpyxl.load_workbook(io.BytesIO(result))["Totals"]
    assert list(totals.values) == [("name", "total"), ("Al", 1), ("Zoë", 5)]
