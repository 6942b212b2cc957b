"""The sample job under PowerShell 7.

Debian has no pwsh, so pytest collects this file only when it is named. pwsh must be on PATH.
"""

import json
import shutil

import pytest
from examples import blocks, configs, replay
from probes import framed
from serving import ROOT, TIDEPOOL, tidepool


@pytest.fixture
def server(serve):
    assert shutil.which("pwsh"), "put PowerShell 7 on PATH"
    config = configs("jobs.md")[1]
    job = config["jobs"]["words"]
    job["command"][0] = "pwsh"
    job["env"] = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    server = serve(config)
    shutil.copytree(ROOT / "installer/jobs", server.folder / "jobs")
    return server


def test_the_example_in_the_docs(server):
    assert tidepool("check", "--config", server.config_file).returncode == 0
    replay(blocks("jobs.md", "console")[1], TIDEPOOL, server)


def test_it_reads_lines_of_utf8_as_data(server):
    client = server.connect()
    client.write(framed("RUN words $(exit 7)\r\n一二三四五六七 'a\n".encode()))
    assert json.loads(client.data()) == {"words": 4, "longest": "一二三四五六七"}


def test_it_fails_with_a_reason(server):
    client = server.connect()
    assert client.ask("RUN words") == "ERR failed exit code 1: send some text to count"
    client.write(b"RUN words \xff\n")
    assert client.line().startswith("ERR failed exit code 1: Unable to translate bytes")
