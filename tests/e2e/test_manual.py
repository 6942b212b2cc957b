"""The README's way to a first reply, and the links between the manual's pages."""

import json
import os
import re
import subprocess

import pytest
from calling import key, with_api
from examples import blocks
from serving import PATIENCE, ROOT, tidepool

README = "../README.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def output_of(command):
    environment = {**os.environ, "no_proxy": "*"}
    return subprocess.check_output(
        ["sh", "-c", command], env=environment, timeout=PATIENCE
    ).decode()


def on_free_ports(config):
    listeners = [{**one, "address": "127.0.0.1", "port": 0} for one in config["listeners"]]
    return {**config, "listeners": listeners}


def test_the_readme_gets_a_first_reply_and_serves_a_script(serve, tmp_path):
    (tmp_path / "greet.py").write_text(blocks(README, "python")[0])
    job = json.loads(tidepool("add", tmp_path / "greet.py", "--print").stdout)
    server = serve(with_api({"jobs": {"greet": job}}))
    for transcript in blocks(README, "console"):
        command, expected = transcript.removeprefix("$ ").split("\n", 1)
        command = command.replace("localhost 7008", f"127.0.0.1 {server.port()}")
        assert output_of(command.replace("localhost:7011", server.address("api"))) == expected


def test_the_config_for_other_machines_serves_its_key_over_tls(serve, tmp_path):
    site = tmp_path / "site.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    output_of(f"{request} -keyout {site} -out {site} 2>&1")
    config = on_free_ports(json.loads(blocks("security.md", "jsonc")[0]))
    config["listeners"][0].update(allow=["127.0.0.1"], tls={"certificate": str(site)})
    config["auth"]["keys"]["excel"].update(key("its-secret"))
    port = re.search(r"^listening: api \S+:(\d+)", serve(config).console(), re.MULTILINE)[1]
    call = f"printf 'b\\na\\n' | curl -sS --cacert {site} --data-binary @- https://localhost:{port}"
    assert output_of(f"{call}/jobs/sort -u :its-secret") == "a\nb\n"
    assert json.loads(output_of(f"{call}/jobs/sort"))["status"] == 401


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_the_readme_leads_here(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken
    assert page == PAGES[0] or f"(docs/{page.name})" in prose_of(PAGES[0])
