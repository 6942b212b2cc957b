"""The console in a real browser. Screenshots are left in each test's temporary folder."""

import json
import re
import sys

import pytest
from calling import bearer, get_json, key, start, with_api
from runs import stored_at, wait_for_state
from scripts import save
from serving import free_port, tidepool, wait_until
from test_schedules import NEW_YEAR, stay_down_for_years
from test_status_page import chromium, contrast, shell, text_of, wait_for_text  # noqa: F401

PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
MARKUP = "<img src=x onerror=alert(1)>"

REPORT = f"""
    import base64, json, os, shutil, sys
    sales, *words = sys.argv[1:]
    os.chdir(os.environ["TIDEPOOL_OUT"])
    shutil.copy(sales, "copy 1#.csv")
    open("chart.gif", "wb").write(base64.b64decode("{PIXEL}"))
    open("page.html", "w").write("{MARKUP}")
    print(json.dumps([{{"word": word}} for word in words]))
"""

PARAMS = {
    "sales": {"type": "file", "description": "Last month's sales"},
    "since": {"type": "date"},
    "top": {"type": "integer", "min": 1, "max": 100, "default": 10},
    "cutoff": {"type": "number", "default": 0.5},
    "region": {"choices": ["north", "south", "west"], "list": True, "required": False},
    "unit": {"choices": ["kg", "lb"], "default": "kg"},
    "tag": {"type": "name", "list": True, "required": False},
    "draft": {"type": "flag"},
    "password": {"secret": True, "required": False},
}


@pytest.fixture
def browser(chromium):  # noqa: F811
    chromium.emulate(1280, "light")
    yield chromium
    assert chromium.reported("Runtime.exceptionThrown") == []
    logged = [event["entry"] for event in chromium.reported("Log.entryAdded")]
    assert [entry for entry in logged if entry["source"] == "security"] == []
    chromium.open("about:blank")


@pytest.fixture
def report(tmp_path):
    script = save(tmp_path, "report.py", REPORT)
    words = ["{sales}", "{since}", "{top}", "{cutoff}", ["{region}"], "{unit}", ["{tag}"]]
    command = [sys.executable, str(script), *words, ["--draft", "{draft}"], "{@out}"]
    return {"command": command, "params": PARAMS, "description": "Sums up sales by region"}


def url_of(server, fragment=""):
    return f"http://{server.address('api')}/{fragment}"


def control(param):
    return f"[data-param={param}] :is(input, select)"


def run_form(browser):
    browser.click("#form-place [type=submit]")


def sign_in(browser, secret):
    browser.type("#key", secret)
    browser.press_enter()


def cells(browser, result):
    rows = f".result:has([aria-label='Download {result}']) tr"
    return wait_until(lambda: browser.each(rows, "[...e.cells].map((c) => c.textContent)"), result)


def test_a_form_of_every_type_runs_a_script_and_gives_its_results(browser, serve, report, tmp_path):
    server = serve(with_api({"jobs": {"report": report, "other": shell("true")}}))
    browser.open(url_of(server))
    browser.type("#search", "SALES region")
    wait_for_text(browser, "#job-count", "1 of 2 jobs")
    browser.press_enter()
    wait_for_text(browser, "#form-place", "Last month's sales")

    browser.type(control("top"), "101")
    run_form(browser)
    mistakes = browser.each("[data-param]:has([aria-invalid])", "e.dataset.param")
    assert mistakes == ["sales", "since", "top"]
    assert browser.each("[data-param]", "e.dataset.param") == list(PARAMS)

    content = 'name;note\r\nZoë;"a; ""b""\nc"\r\n'.encode("utf-8-sig")
    (tmp_path / "sales.csv").write_bytes(content)
    browser.choose_file(control("sales"), tmp_path / "sales.csv")
    browser.each(control("since"), "e.value = '2026-03-02'")
    browser.type(control("top"), "3")
    browser.type(control("password"), "hunter2")
    browser.type(control("tag"), "../up")
    for box in "[value=north]", "[value=west]", control("draft"):
        browser.click(box)
    run_form(browser)
    wait_for_text(browser, "[data-param=tag] .mistake", "tag")
    assert get_json(server, "/runs") == []

    browser.type(control("tag"), "a")
    browser.type(control("tag") + ":nth-child(2)", "b")
    browser.press_enter()
    wait_for_text(browser, ".outcome", r"Succeeded in \d")
    words = [word for [word] in cells(browser, "Output")]
    assert words[:10] == "word 2026-03-02 3 0.5 north west kg a b --draft".split()
    assert cells(browser, "copy 1#.csv") == [["name", "note"], ["Zoë", 'a; "b"\nc']]
    wait_for_text(browser, ".results", re.escape(MARKUP))
    wait_until(lambda: browser.each("img", "e.naturalWidth") == [1], "the one image")

    browser.save_downloads_in(tmp_path / "saved")
    browser.click("[aria-label='Download copy 1#.csv']")
    saved = tmp_path / "saved/copy 1#.csv"
    wait_until(lambda: saved.exists() and saved.read_bytes() == content, "the download")
    requested = [sent["request"]["url"] for sent in browser.reported("Network.requestWillBeSent")]
    assert all(url.startswith((url_of(server), "data:")) for url in requested)
    assert "hunter2" not in " ".join(requested) + text_of(browser, "main")

    [run] = get_json(server, "/runs")
    assert browser.evaluate("location.hash") == f"#/runs/{run['id']}"
    for width, scheme in (1280, "light"), (320, "dark"):
        browser.emulate(width, scheme)
        browser.screenshot(tmp_path / f"{scheme}-{width}.png")
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        card = browser.each(".run", "getComputedStyle(e).backgroundColor")[0]
        inks = browser.each(".card :is(h2, a, p, dt, td, input)", "getComputedStyle(e).color")
        assert min(contrast(ink, card) for ink in inks) >= 4.5

    browser.open(url_of(server, "#/history"))
    wait_for_text(browser, "#history", "top: 3")
    browser.click("#history .again")
    wait_for_text(browser, "[data-param=sales]", "that run had sales.csv")
    assert browser.each(control("tag"), "e.value") == ["a", "b", ""]
    assert browser.each("#form-place :checked", "e.value") == ["north", "west", "kg", "true"]
    assert browser.each(control("password"), "e.value") == [""]
    assert len(get_json(server, "/runs")) == 1


def test_a_run_is_followed_outlasts_its_tab_and_is_cancelled(browser, serve, tmp_path):
    script = f"cat; until [ -e {tmp_path}/go ]; do sleep 0.05; done; seq 200000; sleep 100"
    server = serve(
        with_api({"jobs": {"slow": shell(script, max_concurrent=1, max_output_bytes=1 << 21)}})
    )
    ahead = start(server, "/jobs/slow")
    browser.open(url_of(server, "#/jobs/slow"))
    browser.type("textarea", MARKUP)
    run_form(browser)
    wait_for_text(browser, ".outcome", "Queued for")
    assert server.ask(f"CANCEL {ahead}").startswith("OK")
    wait_for_text(browser, ".run", rf"(?s)Running for.*{re.escape(MARKUP)}")

    browser.open(browser.evaluate("location.href"))
    wait_for_text(browser, ".results", re.escape(MARKUP))
    (tmp_path / "go").touch()
    wait_for_text(browser, ".results", r"200000\s+This is the last 64 KiB")
    browser.click(".cancel")
    wait_for_text(browser, ".outcome", "Cancelled after")
    assert len(get_json(server, "/runs")) == 2


def test_a_failure_leads_from_the_status_page_to_the_scripts_own_error(browser, serve):
    source = f"import sys; print('starting', file=sys.stderr); int({MARKUP!r})"
    jobs = {"broken": {"command": [sys.executable, "-c", source], "description": MARKUP}}
    server = serve(with_api({"jobs": jobs}))
    start(server, "/jobs/broken")
    browser.open(f"http://{server.address('http')}/")
    wait_for_text(browser, "#troubles", "tidepool runs --job broken --state failed")
    browser.click("#job-broken .errors a")
    browser.click("#history .when")
    wait_for_text(browser, ".run", r"^Failed after .*\s+ValueError: .*<img")
    assert text_of(browser, "#job-description") == MARKUP
    assert browser.each("img") == []


def test_a_key_is_asked_for_once_and_what_was_typed_outlasts_its_loss(browser, serve):
    params = {"copies": {"type": "integer", "default": 1}}
    jobs = {"mine": shell("cat", params=params, stdin=True), "theirs": shell("cat")}
    keys = {"zoe": key("first-sécret", jobs=["mine"]), "max": key("second-secret", jobs=["*"])}
    server = serve(with_api({"jobs": jobs, "auth": {"keys": keys}}))
    browser.open(url_of(server))
    sign_in(browser, "wrong")
    wait_for_text(browser, "#key-mistake", "does not accept this key")
    sign_in(browser, " first-sécret ")
    wait_for_text(browser, "#caller", "zoe")
    wait_for_text(browser, "#job-list", r"^mine$")
    answers = [one["response"] for one in browser.reported("Network.responseReceived")]
    refusals = [json.dumps(one["headers"]) for one in answers if one["status"] == 401]
    assert refusals and "Basic" not in " ".join(refusals)

    theirs = start(server, "/jobs/theirs", headers=bearer("second-secret"))
    browser.open(url_of(server, f"#/runs/{theirs}"))
    wait_for_text(browser, "#notice", "no such run that you may see")
    mine = start(server, "/jobs/mine", headers=bearer("first-sécret".encode().decode("latin-1")))
    browser.evaluate(f"location.hash = '#/jobs/mine?again={mine}'")
    browser.type("textarea", "a long draft")
    browser.type(control("copies"), "7")
    del keys["zoe"]
    server.write_config(with_api({"jobs": jobs, "auth": {"keys": keys}}))
    server.wait_for_log("reloaded")
    browser.each("#form-place form", "e.requestSubmit()")  # The page may have noticed already.
    wait_for_text(browser, "#key-mistake", "no longer accepts your key")
    wait_until(lambda: "had to sign in" in browser.each(".of-form")[0], "the form's own refusal")
    sign_in(browser, "second-secret")
    run_form(browser)
    wait_for_text(browser, ".run", r"(?s)Succeeded.*max.*Copies\s+7.*a long draft")
    assert "secret" not in str(
        [one["request"]["url"] for one in browser.reported("Network.requestWillBeSent")]
    )

    browser.click("#sign-out")
    wait_for_text(browser, "h1", "Sign in")
    assert browser.evaluate("localStorage.length") == 0
    assert browser.each("textarea") == []


def test_a_server_that_is_down_is_named_and_the_form_works_when_it_is_back(
    browser, serve, tmp_path
):
    jobs = {"echo": shell("cat; sleep 100")}
    config = stored_at(tmp_path, with_api({"jobs": jobs}, port=free_port()))
    server = serve(config)
    browser.open(url_of(server, "#/jobs/echo"))
    browser.type("textarea", "typed before")
    server.kill()
    run_form(browser)
    wait_for_text(browser, ".of-form", "not answering")
    server = serve(config)
    run_form(browser)
    wait_for_text(browser, ".run", r"(?s)Running.*typed before")
    assert text_of(browser, "#notice, .of-form").strip() == ""
    assert len(get_json(server, "/runs")) == 1

    server.kill()
    wait_for_text(browser, "#notice", "not answering.*keeps trying")
    serve(config)
    wait_for_text(browser, ".run", r"Interrupted.*\s+The server ended while it ran")
    wait_until(lambda: text_of(browser, "#notice") == "", "the notice to go")


def test_history_comes_in_pages_by_job_and_state(browser, serve):
    params = {"n": {"type": "integer"}}
    jobs = {"even": shell("true", params=params), "odd": shell("false", schedule="0 2 29 2 *")}
    server = serve(with_api({"jobs": jobs}))
    start(server, "/jobs/odd")
    for n in range(52):
        start(server, f"/jobs/even?n={n}")
    browser.open(url_of(server, "#/history?job=even"))
    wait_for_text(browser, "#history", "n: 51")
    assert browser.each("#history .params") == [f"n: {n}" for n in range(51, 1, -1)]
    browser.click("#older")
    wait_until(lambda: browser.each("#history .params") == ["n: 1", "n: 0"], "the second page")
    assert text_of(browser, "#older") == ""

    browser.each("select", "(e.value = e.id === 'state-filter' ? 'failed' : '', e.onchange())")
    wait_until(lambda: browser.each("#history .job") == ["odd"], "the failed runs")
    browser.click("#to-jobs")
    wait_for_text(browser, "#job-list", r"odd\s+Next run Feb 29")


def test_a_failed_schedule_is_shown_everywhere_after_a_restart(browser, serve, tmp_path):
    jobs = {"nightly": shell("false", schedule=NEW_YEAR)}
    config = stored_at(tmp_path, with_api({"jobs": jobs}))
    stay_down_for_years(serve(config), tmp_path)
    server = serve(config)
    server.wait_for_log("job nightly failed its last scheduled run")
    server.kill()

    server = serve(config)
    browser.open(f"http://{server.address('http')}/")
    wait_for_text(browser, "#troubles", "nightly failed its last scheduled run")
    wait_for_text(browser, "#job-nightly .schedules", r"next at \d+-01-01 00:00:00\s.*: failed")
    status = tidepool("status", "--to", server.address("http")).stdout.decode()
    assert re.search(r"^nightly +0 0 1 1 \* +\d+-01-01T00:00 .* failed", status, re.MULTILINE)
    browser.open(url_of(server))
    wait_for_text(browser, "#job-list", "Last scheduled run failed")
    browser.click("#job-list a")
    wait_for_text(browser, "#schedules", r"(?s)Next run\s+Jan 1.*: failed")


def test_a_link_from_another_site_opens_a_job_and_runs_nothing(browser, serve):
    server = serve(with_api({"jobs": {"wipe": shell("true", get=True)}}))
    browser.open(f"data:text/html,<a href={url_of(server, '%23/jobs/wipe')}>wipe</a>")
    browser.click("a")
    wait_for_text(browser, "#job-name", "wipe")
    assert get_json(server, "/runs") == []


@pytest.mark.not_sanitized("it is about the page, and moves 50 MB")
def test_a_large_output_is_downloaded_whole_and_stays_out_of_the_page(browser, serve, tmp_path):
    size = 50_000_000
    job = shell(f"yes 123456789 | head -c {size}", max_output_bytes=size)
    server = serve(with_api({"jobs": {"large": job}}))
    run = start(server, "/jobs/large")
    wait_for_state(server, run, "ok")
    browser.open(url_of(server, f"#/runs/{run}"))
    wait_for_text(browser, ".results", "This is the last 64 KiB")
    browser.save_downloads_in(tmp_path / "saved")
    browser.click("[aria-label='Download Output']")
    saved = tmp_path / "saved/large.txt"
    wait_until(lambda: saved.exists() and saved.stat().st_size == size, "the download")
    assert sum(one["dataLength"] for one in browser.reported("Network.dataReceived")) < 500_000
