"""Takes the examples out of the docs, so that the tests run what a reader would."""

import json
import re
import shlex
import subprocess

from serving import PATIENCE, ROOT


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language} example"
    return found


def configs(page):
    return [json.loads(block) for block in blocks(page, "json")]


def replay(transcript, program, server):
    """Runs the `$` lines, aimed at this server, and expects the other lines as their output."""
    lines = transcript.splitlines()
    commands = [line[2:] for line in lines if line.startswith("$ ")]
    aimed = f'{shlex.quote(str(program))} "$1" --to {server.address()} "${{@:2}}"'
    script = "\n".join([f"{program.name}() {{ {aimed}; }}", *commands])
    output = subprocess.check_output(["bash", "-ec", script], cwd=server.folder, timeout=PATIENCE)
    assert output.decode().splitlines() == [line for line in lines if not line.startswith("$ ")]
