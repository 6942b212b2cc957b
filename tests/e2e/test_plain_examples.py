"""The first examples of protocol.md and params.md, run as a reader would."""

import subprocess

import pytest
from examples import blocks, configs, replay
from serving import PATIENCE, TIDEPOOL


@pytest.mark.parametrize("netcat", ["nc.openbsd", "nc.traditional", "ncat"])
def test_netcat_gets_the_first_replies(server, netcat):
    command, expected = blocks("protocol.md", "console")[0].removeprefix("$ ").split("\n", 1)
    aimed = command.replace("nc localhost 7008", f"{netcat} 127.0.0.1 {server.port()}")
    assert aimed != command
    assert subprocess.check_output(["sh", "-c", aimed], text=True, timeout=PATIENCE) == expected


def test_the_report_gets_its_params(serve):
    replay(blocks("params.md", "console")[0], TIDEPOOL, serve(configs("params.md")[0]))
