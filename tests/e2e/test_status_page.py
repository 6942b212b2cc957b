"""The status page in a real browser, and what else tells of the same troubles.

Screenshots are left in each test's temporary folder.
"""

import json
import os
import re
import signal
import subprocess
from datetime import datetime

import pytest
from browser import Browser
from certificates import Authority
from scripts import call
from serving import TIDEPOOL, fixed_pool, free_port, listener, tidepool, wait_until


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.emulate(1280, "light")
    yield chromium
    assert chromium.reported("Runtime.exceptionThrown") == []


def url_of(server):
    return f"http://{server.address('http')}/"


def history(server):
    return json.loads(server.get("/history").text)


def text_of(browser, selector):
    shown = browser.each(selector, "e.checkVisibility() ? e.innerText : ''")
    return "\n".join(shown).replace("\u00a0", " ")


def wait_for_text(browser, selector, pattern):
    return wait_until(
        lambda: re.search(pattern, text_of(browser, selector)), f"{pattern} in {selector}"
    )


def wait_for_refresh(browser):
    before = browser.each("#summary")
    wait_until(lambda: browser.each("#summary") != before, "a refresh")


def overload(server, spawn):
    load = ["--to", server.address(), "--connections", 8, "--rate", 100, "--seconds", 60]
    spawn([TIDEPOOL, "bench", *load, "SLEEP 50"], stderr=subprocess.DEVNULL)


def shell(script, **settings):
    return {"command": ["sh", "-c", script], **settings}


def test_an_idle_server_says_where_it_listens_and_gives_a_line_that_works(browser, server):
    browser.open(url_of(server))
    assert text_of(browser, "#verdict") == "Nothing is wrong"
    assert server.address("echo") in text_of(browser, "#listeners")
    assert tidepool(*text_of(browser, "#try").split()[1:]).stdout == b"hello\n"
    wait_for_refresh(browser)
    fetched = {sent["request"]["url"] for sent in browser.reported("Network.requestWillBeSent")}
    assert all(url.startswith(url_of(server)) for url in fetched - {"data:,"})
    assert browser.reported("Log.entryAdded") == []


def test_refusals_are_told_by_the_page_the_log_and_status(browser, serve, spawn):
    server = serve({"pools": {"default": fixed_pool(1, max_queue=2)}})
    browser.open(url_of(server))
    overload(server, spawn)
    wait_for_text(browser, "#troubles", r"ool default is refusing requests\s*since \d\d:")
    wait_for_text(browser, "#troubles", r"\d\d a second")
    assert browser.each("#now, #state", "e.dataset.level") == ["critical"] * 2
    server.wait_for_log("[warning] pool default is refusing requests")
    status = tidepool("status", "--to", server.address("http")).stdout.decode()
    assert "critical: pool default is refusing requests, since " in status


def test_status_finds_a_server_by_its_config_and_says_when_none_answers(serve):
    server = serve({"listeners": [listener("http", port=free_port())]})
    status = tidepool("status", "--config", server.config_file).stdout.decode()
    assert status.startswith(
        f"tidepool: running\nlistening: http {server.address('http')}\ntroubles: none\n"
    )
    server.write_config({"listeners": [listener("echo")]})
    result = tidepool("status", "--config", server.config_file)
    assert result.returncode == 1 and b"no server answers" in result.stderr


def test_blocked_workers_show_the_ages_of_the_oldest_requests(browser, serve):
    server = serve({"pools": {"default": fixed_pool(2)}})
    server.connect().send(*["SLEEP 100000"] * 5)
    browser.open(url_of(server))
    wait_for_text(browser, "#troubles", "default is stalled")
    assert re.search(
        r"Oldest waiting\s+[\d.]+ s\s+Oldest running\s+[\d.]+ s", text_of(browser, "#pools .facts")
    )
    assert re.search(r"p99 run –\s+oldest [\d.]+ s", text_of(browser, ".legend"))


def test_a_missing_program_is_named_until_it_is_there(browser, serve, tmp_path):
    program = tmp_path / "report-maker"
    server = serve({"jobs": {"report": {"command": [str(program)]}}})
    browser.open(url_of(server))
    wait_for_text(browser, "#troubles", r"(?s)ob report cannot start.*report-maker was not found")
    program.symlink_to("/bin/true")
    wait_for_text(browser, "#now", r"Nothing is wrong\s+1 earlier trouble")


@pytest.fixture
def troubled_server(serve, spawn, tmp_path):
    """Eight pools, of which the last is overloaded, and jobs that fail, hang and cannot start."""
    names = ["archive", "billing", "default", "export", "images", "mail", "search"]
    tls = Authority(tmp_path).issue("example.org", days=10)
    jobs = {
        "backup": shell("test $(cat) = quick || sleep 100", timeout_ms=100_000),
        "invoice": shell(
            "echo SECRET-out; (cat; env) >&2; exit 3",
            params={"customer": {}},
            env={"K": "SECRET-env"},
        ),
        "render": shell("echo SECRET-start >&2; exit 9", warm="custom"),
        "resize": shell("echo ready >&0; while read -r _; do :; done", warm="custom"),
    }
    server = serve(
        {
            "listeners": [listener("work"), listener("http"), listener("api", tls=tls)],
            "pools": {name: {} for name in names} | {"uploads": fixed_pool(2, max_queue=4)},
            "routes": {"SLEEP": "uploads"},
            "jobs": jobs,
        }
    )
    client = server.connect()
    assert call(client, "backup", b"quick") == b""
    server.run_id = client.ask("START backup SECRET-input").split()[1]
    assert call(client, "invoice", b"SECRET-input", customer="SECRET-param").startswith(
        "ERR failed"
    )
    assert "SECRET-start" in call(client, "render")
    overload(server, spawn)
    wanted = {"refusing", "cannot_start", "overdue", "job_failing", "certificate_expiring"}
    wait_until(
        lambda: wanted <= {one["kind"] for one in server.stats()["troubles"]}, "the troubles"
    )
    return server


def contrast(*colours):
    """As the Web Content Accessibility Guidelines define it, for two "rgb(r, g, b)"."""

    def luminance(colour):
        channels = [int(value) / 255 for value in re.findall(r"\d+", colour)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear))

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_a_server_in_trouble_at_each_width_and_in_each_scheme(browser, troubled_server, tmp_path):
    server = troubled_server
    for path in "/", "/metrics":
        assert not re.search(f"SECRET|{server.run_id}", server.get(path).text)

    backgrounds = set()
    for width, scheme in (1280, "light"), (1280, "dark"), (360, "dark"), (320, "light"):
        browser.emulate(width, scheme)
        browser.open(url_of(server))
        browser.screenshot(tmp_path / f"{scheme}-{width}.png")
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        card = browser.each("#now", "getComputedStyle(e).backgroundColor")[0]
        inks = browser.each(".card :is(h2, h3, a, p, li, dt, .quiet)", "getComputedStyle(e).color")
        assert min(contrast(ink, card) for ink in inks) >= 4.5
        backgrounds.add(card)
    assert len(backgrounds) == 2

    assert browser.each("#pools h3")[0] == "uploads"
    assert browser.each("#pools details", "e.open") == [True] + [False] * 7
    assert not any(browser.each("path", "/NaN|Infinity/.test(e.getAttribute('d'))"))
    assert re.search(r"for 127\.0\.0\.1:\d+: [\d.]+ s so far", text_of(browser, "#job-backup"))
    assert re.search(r"exit code 3, after [\d.]+ .?s, for 127", text_of(browser, "#job-invoice"))
    assert "1 run: " in text_of(browser, "#job-invoice .recent")
    assert "1 warm process" in text_of(browser, "#job-resize")
    assert re.search(r"Kept\s+1", text_of(browser, "#store"))
    assert "9 days left" in text_of(browser, "#certificates")


def readout(browser):
    """The clock time and the number of threads under the cursor."""
    text = browser.each("#pool-default .plot", "e.ariaValueText")[1]
    time, threads = re.match(r"(\d\d:\d\d:\d\d): threads (\d+)", text).groups()
    assert text_of(browser, "#pool-default .moment").splitlines() == [f"at {time}"] * 4
    return time, int(threads)


def test_charts_can_be_read_and_keep_their_past_when_the_settings_change(browser, serve):
    server = serve({"pools": {"default": fixed_pool(2)}})
    wait_until(lambda: server.stats()["uptime_s"] > 3)
    server.write_config({"pools": {"default": fixed_pool(5), "new": {}}})
    wait_until(lambda: history(server)["pools"]["default"]["minimums"][-1]["workers"] == 5)
    wait_until(lambda: history(server)["pools"]["default"]["minimums"][-1]["age_s"] > 3.5)
    browser.open(url_of(server))
    browser.each("#pools details", "e.open = true")
    starts = browser.each(
        "#pools figure:nth-child(2) path.first", "parseFloat(e.getAttribute('d').slice(1))"
    )
    assert starts[0] < starts[1]

    browser.point_at("#pool-default .plot", 0.99)
    assert readout(browser)[1] == 5
    browser.evaluate("document.querySelector('#pool-default .plot').focus()")
    browser.press("Home")
    first = readout(browser)
    browser.press("ArrowRight")
    second = readout(browser)
    assert first[0] != second[0] and first[1] == second[1] == 2
    wait_for_refresh(browser)
    assert readout(browser) == second


def test_decisions_and_selected_text_stay_put_and_times_match_the_log(browser, serve):
    server = serve(env=os.environ | {"TZ": "XXX-5:30"})
    server.connect().send(*["SLEEP 100000"] * 8)
    server.wait_for_pool(busy=8)
    browser.open(url_of(server))
    before = browser.each(".decisions li", "(e.seen = true, e.textContent)")
    browser.evaluate("getSelection().selectAllChildren(document.querySelector('#pools .facts'))")
    selected = browser.evaluate("getSelection().toString()")
    wait_for_refresh(browser)
    assert "Oldest running" in selected == browser.evaluate("getSelection().toString()")
    assert browser.each(".decisions li", "e.seen && e.textContent")[-len(before) :] == before

    first = history(server)["pools"]["default"]["decisions"][0]
    assert before[-1].startswith(f"{first['time'][11:19]} Grew from 2 to {first['to']} workers")
    logged = re.search(rf"^(\S+) .* 2 -> {first['to']} workers", server.log(), re.M)[1]
    assert logged[-6:] == first["time"][-6:] == "+05:30"
    assert abs(datetime.fromisoformat(logged) - datetime.fromisoformat(first["time"])).seconds == 0


def test_text_from_the_config_stays_text(browser, serve):
    name = "</script><img src=x onerror=alert(1)>&amp; 池"
    server = serve({"pools": {name: {}}})
    browser.open(url_of(server))
    server.write_config({"<img src=y>": 1})
    wait_for_text(browser, "#troubles", "<img src=y>")
    assert name in browser.each("h3")
    assert browser.each("img") == []


def test_it_says_when_the_server_drains_and_when_it_does_not_answer(browser, serve):
    server = serve({"limits": {"drain_ms": 100_000}})
    browser.open(url_of(server))
    server.signal(signal.SIGSTOP)
    wait_for_text(browser, "#now", r"not answering\s+What follows is from \d\d:")
    server.signal(signal.SIGCONT)
    wait_for_text(browser, "#now", "Nothing is wrong")
    server.signal(signal.SIGTERM)
    wait_for_text(browser, "#troubles", "about to stop")
    assert text_of(browser, "#state") == "draining"
