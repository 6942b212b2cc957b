"""Scripts as people write them, published by `tidepool add` or `tidepool run` with no wrapper."""

import email
import email.policy
import io
import json
import os
import re
import shutil
import signal
import socketserver
import subprocess
import threading

import openpyxl
import pytest
import requests
from calling import get_json, request, start, with_api
from examples import blocks
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from probes import child_job
from scripts import QUIET_POWERSHELL, call, pwsh, python, save
from serving import PATIENCE, ROOT, TIDEPOOL, tidepool, wait_until

pytest_plugins = ["wine"]

SAMPLES = ROOT / "installer/jobs"
WITH_FOLDER = with_api({"job_folder": "jobs"})
COMPARE = """
    import argparse
    parser = argparse.ArgumentParser(description="Lines that are new")
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--report", default="new.txt")
    options = parser.parse_args()
    known = set(open(options.old))
    with open(options.report, "w", newline="") as report:
        report.writelines(line for line in open(options.new) if line not in known)
"""
DAYS = """
    import argparse, datetime
    parser = argparse.ArgumentParser()
    parser.add_argument("--since", type=datetime.date.fromisoformat, required=True)
    parser.add_argument("--until", type=datetime.date.fromisoformat, required=True)
    parser.add_argument("--region", nargs="+", default=["all"])
    parser.add_argument("--growth", type=float, default=1)
    parser.add_argument("--password")
    options = parser.parse_args()
    days = (options.until - options.since).days
    print(days * options.growth, options.region, len(options.password or ""))
"""


def post(address, job, **arguments):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(f"http://{address}/jobs/{job}", timeout=2 * PATIENCE, **arguments)


def wait_for_job(server, name):
    wait_until(lambda: name in [job["name"] for job in get_json(server, "/jobs")], name)


@pytest.fixture
def publish(serve, command, platform):  # noqa: F811
    """Adds a script to a running server, and gives that server once it has the job."""
    server = serve(WITH_FOLDER)

    def add(script):
        drive = "Z:" if platform == "windows" else ""
        options = "--config", f"{drive}{server.config_file}", "--python", python(platform)
        added = command("add", f"{drive}{script}", *options)
        assert added.returncode == 0 and "warning" not in added.stderr, added
        wait_for_job(server, script.stem)
        return server

    return add


@pytest.fixture
def run_scripts(spawn, tmp_path):
    """Starts `tidepool run SCRIPT...`, and gives the process, its address and what it printed."""

    def run(*arguments):
        console = tmp_path / "console.txt"
        (tmp_path / "temp").mkdir()
        env = os.environ | QUIET_POWERSHELL | {"TMPDIR": str(tmp_path / "temp")}
        with console.open("wb") as output:
            words = [TIDEPOOL, "run", *arguments, "--port", 0]
            process = spawn(words, stdout=output, stderr=output, env=env)
        wait_until(lambda: "try: " in console.read_text() or process.poll() is not None)
        printed = console.read_text()
        assert process.poll() is None, printed
        return process, re.search(r"^listening: api (\S+)", printed, re.M)[1], printed

    return run


def test_two_uploads_make_a_result(publish, tmp_path):
    server = publish(save(tmp_path, "compare.py", COMPARE))
    files = {"old": ("a.txt", b"one\n"), "new": ("a.txt", b"one\ntwo\n")}
    reply = post(server.address("api"), "compare", files=files)
    assert reply.status_code == 200, reply.text
    assert reply.content == b"two\n"

    named = {"old": str(server.config_file), "new": str(server.config_file)}
    assert post(server.address("api"), "compare", data=named).status_code == 400


def test_the_installed_service_picks_up_an_added_script(service, wine):
    service.write_config({"job_folder": "jobs"})
    service.do("reload")
    script = wine.windows_path(SAMPLES / "top_customers.py")
    options = "--service", service.name, "--python", python("windows")
    added = wine.run(wine.command[1], "add", script, *options)
    assert added.returncode == 0, added
    service.wait_for_log("jobs.top_customers: added")
    with service.connect() as client:
        sales = (SAMPLES / "sales.csv").read_bytes()
        assert call(client, "top_customers", sales, top=1).split() == [b"Contoso"]


@linux_only
def test_a_workbook_goes_in_and_comes_out(publish):
    server = publish(SAMPLES / "sales_workbook.py")
    workbook, sent = openpyxl.Workbook(), io.BytesIO()
    for row in ("name", "amount"), ("Zoë", 2.5), ("Al", 1), ("Zoë", 4):
        workbook.active.append(row)
    workbook.save(sent)
    form = dict(files={"sales": ("Q1 sales.xlsx", sent.getvalue())}, data={"at_least": "1.5"})
    reply = post(server.address("api"), "sales_workbook", **form)
    assert reply.headers["Content-Type"].endswith("spreadsheetml.sheet"), reply.text
    totals = openpyxl.load_workbook(io.BytesIO(reply.content))["Totals"]
    assert list(totals.values) == [("name", "total"), ("Zoë", 6.5)]


@linux_only
def test_a_date_range_and_a_list_arrive_from_a_form_from_json_and_from_call(publish, tmp_path):
    server = publish(save(tmp_path, "days.py", DAYS))
    params = {"since": "2026-02-27", "until": "2026-03-02", "region": ["north", "a b&c"]}
    for body in "data", "json":
        reply = post(server.address("api"), "days", **{body: params})
        assert reply.text == "3.0 ['north', 'a b&c'] 0\n"

    words = ["since=2026-02-27", "until=2026-03-02", "region=north", "region=a b&c", "growth=-0.5"]
    called = tidepool("call", "days", *words, "password=open sesame", "--to", server.address())
    assert called.stdout == b"-1.5 ['north', 'a b&c'] 11\n", called
    newest = get_json(server, "/runs")[0]
    assert newest["params"]["password"] is None and "sesame" not in server.log()

    refused = tidepool("call", "days", "since=2026-02-30", *words[1:], "--to", server.address())
    assert refused.returncode == 1 and b"since" in refused.stderr


@linux_only
def test_what_a_script_prints_can_be_watched_as_it_runs(publish, tmp_path):
    server = publish(save(tmp_path, "slow.py", "import signal; print('begun'); signal.pause()"))
    run = start(server, "/jobs/slow")
    wait_until(lambda: request(server, "GET", f"/runs/{run}/output").body == b"begun\n")
    request(server, "DELETE", f"/runs/{run}")


@linux_only
def test_the_manuals_look_up_answers_404(serve):
    server = serve(WITH_FOLDER)
    save(server.folder, "jobs/customer.py", blocks("publishing.md", "python")[0])
    job = next(one for one in blocks("publishing.md", "json") if "exit_codes" in one)
    save(server.folder, "jobs/customer.job.json", job.replace('"python"', json.dumps(python()), 1))
    wait_for_job(server, "customer")
    found, missing = (post(server.address("api"), "customer", data={"id": n}) for n in (1, 7))
    assert (found.status_code, found.text) == (200, "Contoso\n")
    assert (missing.status_code, missing.text) == (404, "there is no customer 7\n")


def test_run_serves_a_chart_by_the_line_that_it_prints_and_leaves_nothing(run_scripts, tmp_path):
    process, address, printed = run_scripts(SAMPLES / "sales_chart.py", "--python", python())
    assert f"open: http://{address}/" in printed
    line = re.search("^try: (.*)", printed, re.M)[1].replace("FILE", str(SAMPLES / "sales.csv"))
    env = os.environ | {"no_proxy": "*"}
    subprocess.run(line + " -sS", shell=True, check=True, cwd=tmp_path, env=env, timeout=60)
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")

    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 0
    assert not list((tmp_path / "temp").glob("tidepool*"))


@pytest.mark.not_sanitized("PowerShell is slow to start")
def test_powershell_takes_an_array_and_gives_objects(run_scripts):
    _, address, _ = run_scripts(SAMPLES / "process-report.ps1", "--powershell", pwsh())
    names = [TIDEPOOL.name, "no, such; $(thing)"]
    reply = post(address, "process-report", json={"name": names})
    assert reply.headers["Content-Type"].startswith("application/json"), reply.text
    assert [(row["name"], row["count"] > 0) for row in reply.json()] == [
        (names[0], True),
        (names[1], False),
    ]


def test_run_serves_a_function(run_scripts, tmp_path):
    source = "def predict(age: int, smoker: bool = False): return {'risk': age * (1 + smoker)}"
    script = save(tmp_path, "model.py", source)
    _, address, _ = run_scripts(f"{script}:predict", "--python", python())
    assert post(address, "model", json={"age": 40, "smoker": True}).json() == {"risk": 80}


class MailServer(socketserver.StreamRequestHandler):
    """As much of SMTP as it takes to accept a message."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(
                    email.message_from_bytes(text, policy=email.policy.SMTP)
                )
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@pytest.fixture
def mail_server():
    with socketserver.TCPServer(("127.0.0.1", 0), MailServer) as server:
        server.messages = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@linux_only
def test_the_sample_mails_a_failed_run(serve, mail_server):
    params = {"region": {}, "password": {"secret": True}}
    nightly = child_job("fail", 3, params=params, on_failure="notify")
    server = serve(WITH_FOLDER)
    shutil.copytree(SAMPLES, server.folder / "jobs")

    # The job file is the one in the sample's own instructions.
    sample = (SAMPLES / "mail_failure.py").read_text()
    notify = json.loads(re.search(r"^    (\{.*?\})$", sample, re.M | re.S)[1])
    words = notify["command"]
    words[0], words[words.index("--server") + 1] = python(), "127.0.0.1"
    words += ["--port", str(mail_server.server_address[1])]
    save(server.folder, "jobs/notify.job.json", json.dumps(notify))
    wait_for_job(server, "notify")
    save(server.folder, "jobs/nightly.job.json", json.dumps(nightly))
    wait_for_job(server, "nightly")

    run = start(server, "/jobs/nightly?region=Z%C3%BCrich&password=sesame", b"the disk is full")
    (message,) = wait_until(lambda: mail_server.messages, "the mail")
    assert message["Subject"] == "tidepool: the job nightly ended failed"
    assert message["To"] == "team@example.com"
    text = message.get_content()
    assert "exit code 3: the disk is full" in text and f"tidepool runs {run}" in text
    assert "Zürich" in text and "sesame" not in text
