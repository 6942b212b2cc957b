"""What the commands say to an admin: help, check, key new, status and runs."""

import json
import re
import subprocess

import pytest
from calling import start, with_api
from runs import wait_for_state
from scripts import python, save
from serving import PATIENCE, ROOT, TIDEPOOL, tidepool, wait_until

pytest_plugins = ["wine"]


def check(tmp_path, text):
    result = tidepool("check", "--config", save(tmp_path, "tidepool.json", text))
    return result.returncode, result.stdout, result.stderr.decode().splitlines()


def test_help_is_grouped_and_says_what_tidepool_is():
    text = tidepool("--help").stdout.decode()
    assert text.startswith("tidepool is a Windows service that answers TCP requests")
    assert re.search(r"^Control the service:\n(  .*\n)*  restart ", text, re.M)
    for word in "help", "/?":
        assert tidepool(word).stdout.decode() == text
    for words in ("help", "add"), ("add", "/?"):
        result = tidepool(*words)
        assert result.returncode == 0 and b"--force" in result.stdout


def test_restart_and_continue(service):
    service.do("pause")
    service.do("continue")
    assert service.ask("PING") == "OK PONG"
    service.do("restart")
    assert service.ask("PING") == "OK PONG"
    assert service.log().count(" starting: ") == 2


def test_check_keeps_what_is_for_people_on_standard_error(tmp_path):
    job = {"command": ["true", "{regoin}"], "params": {"region": {"default": "north"}}}
    code, output, lines = check(
        tmp_path, json.dumps({"jobs": {"a": job | {"schedule": "0 2 * * *"}}})
    )
    assert code == 0 and "a" in json.loads(output)["jobs"]
    assert len(re.findall(r"\d{4}-\d\d-\d\d.02:00", lines[0])) == 3, lines
    assert lines[1].startswith("warning: ") and "regoin" in lines[1]
    assert lines[-1].endswith("tidepool.json is valid, with 1 warning")


@pytest.mark.parametrize(
    "config", ['{"jobs": {"a": {"command": ["no-such-program"]}}}', '{"a": 1}']
)
def test_check_ends_with_its_verdict_on_a_mistake(tmp_path, config):
    code, output, lines = check(tmp_path, config)
    assert (code, output) == (2, b"") and "not valid: " in lines[-1]


def test_a_new_key_can_be_pasted_into_the_shipped_config(tmp_path):
    made = tidepool("key", "new", "reports")
    assert b"opens every job" in made.stderr
    assert tidepool("key", "new", "reports", "--jobs", "a").stderr == b""
    lines = made.stdout.decode()[made.stdout.index(b', "auth"') :]
    shipped = (ROOT / "config/tidepool.json").read_text()
    code, output, _ = check(tmp_path, shipped[: shipped.rindex("}")] + lines + "}")
    assert code == 0 and list(json.loads(output)["auth"]["keys"]) == ["reports"]


def test_status_as_json_and_as_a_check(serve):
    server = serve()
    status = "status", "--to", server.address("http")
    assert tidepool(*status, "--check").returncode == 0
    assert json.loads(tidepool(*status, "--json").stdout)["troubles"] == []

    server.write_config({"jobs": {"a": {"command": ["no-such-program"]}}})
    wait_until(lambda: tidepool(*status, "--check").returncode == 1, "a critical trouble")
    result = tidepool(*status, "--json")
    assert result.returncode == 0
    assert "critical" in [one["severity"] for one in json.loads(result.stdout)["troubles"]]


def test_a_run_is_shown_with_its_params_and_its_traceback(serve, tmp_path):
    script = save(tmp_path, "report.py", "def total():\n    raise KeyError('amount')\ntotal()")
    params = {"region": {"list": True}, "password": {"secret": True}}
    server = serve(
        with_api({"jobs": {"a": {"command": [python(), str(script)], "params": params}}})
    )
    run = start(server, "/jobs/a?region=north&region=south&password=sesame")
    wait_for_state(server, run, "failed")
    shown = tidepool("runs", run, "--to", server.address()).stdout.decode()
    assert 'region=["north","south"]' in shown and "password=(secret)" in shown
    lines = [line.strip() for line in shown.splitlines()]
    at = lines.index(f'File "{script}", line 2, in total')
    assert lines[at + 1] == "raise KeyError('amount')"


def test_run_echo_names_each_listener_once(spawn):
    words = [TIDEPOOL, "run", "--echo", 0, "--address", "127.0.0.1"]
    process = spawn(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    printed = ""
    while "try: " not in printed:
        assert (line := process.stdout.readline()), printed
        printed += line
    process.terminate()
    printed += process.stdout.read()
    assert process.wait(PATIENCE) == 0
    assert len(re.findall("^.*listening.*$", printed, re.M)) == 2, "one TCP and one UDP"
