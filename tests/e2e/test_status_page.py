"""The status page in a real browser. Screenshots are left in each test's temporary folder."""

import json
import re
import signal
import subprocess

import pytest
from browser import Browser
from serving import TIDEPOOL, fixed_pool, wait_until


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


def url_of(server):
    return f"http://{server.address('http')}/"


@pytest.fixture
def loaded_server(serve, spawn):
    """Has been under load, unwatched, for some seconds, and still is."""
    server = serve({"pools": {"compute": fixed_pool(1)}, "routes": {"WORK": "compute"}})
    load = ["--to", server.address(), "--connections", 32, "--seconds", 60, "SLEEP 50", "WORK 1000"]
    spawn([TIDEPOOL, "bench", *load], stderr=subprocess.DEVNULL)

    def seconds_recorded():
        return len(json.loads(server.get("/history").text)["pools"]["default"]["timeline"]["busy"])

    wait_until(lambda: seconds_recorded() >= 3, "some history")
    return server


def test_the_charts_are_filled_before_the_first_poll(browser, loaded_server):
    browser.call("Network.setBlockedURLs", urls=["*/history"])
    try:
        browser.open(url_of(loaded_server))
        assert sorted(browser.each("h2")) == ["compute", "default"]
        assert browser.each("figure h3") == ["Workers", "Backlog", "Throughput", "Latency p99"] * 2
        corners = browser.each("path.series-0", "e.getAttribute('d').split('L').length")
        assert len(corners) == 8 and min(corners) >= 3
        assert browser.each("path", "/NaN|Infinity/.test(e.getAttribute('d'))") == [False] * 20
        decisions = browser.each(".decisions span")
        assert any(re.match(r"(Grew|Shrank) from \d+ to \d+ workers: \w", t) for t in decisions)
    finally:
        browser.call("Network.setBlockedURLs", urls=[])


def test_it_updates_itself_and_fetches_nothing_from_elsewhere(browser, loaded_server):
    browser.open(url_of(loaded_server))
    totals = browser.each(".totals")
    wait_until(lambda: browser.each(".totals") != totals, "new figures")
    fetched = {sent["request"]["url"] for sent in browser.reported("Network.requestWillBeSent")}
    assert fetched - {"data:,"} == {url_of(loaded_server), url_of(loaded_server) + "history"}
    assert browser.reported("Runtime.exceptionThrown") == []
    assert browser.reported("Log.entryAdded") == []


def contrast(*colours):
    """As the Web Content Accessibility Guidelines define it, for two "rgb(r, g, b)"."""

    def luminance(colour):
        channels = [int(value) / 255 for value in re.findall(r"\d+", colour)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear))

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_it_is_legible_in_light_and_dark_and_in_a_narrow_window(browser, loaded_server, tmp_path):
    browser.open(url_of(loaded_server))
    backgrounds = set()
    for width, scheme in (1280, "light"), (1280, "dark"), (320, "light"):
        browser.emulate(width, scheme)
        browser.screenshot(tmp_path / f"{scheme}-{width}.png")
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        card = browser.each("section", "getComputedStyle(e).backgroundColor")[0]
        inks = browser.each("section :is(h2, p, span, time)", "getComputedStyle(e).color")
        assert min(contrast(ink, card) for ink in inks) >= 4.5
        backgrounds.add(card)
    assert len(backgrounds) == 2


def test_text_from_the_config_stays_text(browser, serve):
    name = "</script><img src=x onerror=alert(1)>&amp; 池"
    server = serve({"pools": {name: {}}})
    browser.open(url_of(server))
    assert name in browser.each("h2")
    server.write_config({"<img src=y>": 1})
    wait_until(lambda: "<img src=y>" in browser.each("#reload-error")[0], "the reload error")
    assert name in browser.each("h2")
    assert browser.each("img") == []


def test_it_says_when_the_server_drains_and_when_it_does_not_answer(browser, serve, tmp_path):
    server = serve({"limits": {"drain_ms": 100_000}})
    browser.open(url_of(server))
    assert browser.each("#state, #notice", "e.innerText") == ["running", ""]

    def wait_for(state, notice):
        wait_until(lambda: browser.each("#state") == [state], state)
        assert notice in browser.each("#notice", "e.checkVisibility() && e.innerText")[0]
        browser.screenshot(tmp_path / f"{state}.png")

    server.signal(signal.SIGSTOP)
    wait_for("unreachable", "not answering")
    server.signal(signal.SIGCONT)
    server.signal(signal.SIGTERM)
    wait_for("draining", "about to stop")
    server.kill()
    wait_for("unreachable", "not answering")


def show_instead(browser, report):
    """Has the open page's next polls return this report."""
    browser.evaluate(f"window.fetch = async () => Response.json({json.dumps(report)})")


def test_it_says_when_the_server_is_paused(browser, server):
    # Only the Windows service manager can pause a real server.
    browser.open(url_of(server))
    show_instead(browser, json.loads(server.get("/history").text) | {"state": "paused"})
    wait_until(lambda: browser.each("#state") == ["paused"], "the pause to show")
    assert browser.each("#notice", "e.innerText")[0].startswith("Paused")


def test_quick_steps_for_one_reason_read_as_one_decision(browser, server):
    report = json.loads(server.get("/history").text)
    steps = [(200, 2, 4, "a"), (30, 4, 8, "a"), (29, 8, 16, "a"), (28, 16, 1, "b")]
    report["pools"]["default"]["decisions"] = [
        {"age_s": age, "from": before, "to": after, "reason": why, "explanation": why}
        for age, before, after, why in steps
    ]
    browser.open(url_of(server))
    show_instead(browser, report)
    assert wait_until(lambda: browser.each(".decisions span")) == [
        "Shrank from 16 to 1 worker: b.",
        "Grew from 4 to 16 workers: a.",
        "Grew from 2 to 4 workers: a.",
    ]
