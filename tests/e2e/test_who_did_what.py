"""What the log says of keys and requests, and how access ends."""

import os
import re
import time
from datetime import datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

from calling import bearer, key, raw, read_head, read_response, request, with_api
from probes import child_job, code, codes
from serving import Client, listener, wait_until

JOBS = {"cat": child_job("cat"), "wipe": child_job("cat")}
KEYS = {name: key(f"secret-{name}", jobs=["cat"]) for name in ("loud", "quiet")}


def test_a_flood_of_refusals_is_bounded_and_hides_no_other_key(serve):
    server = serve({"jobs": JOBS, "auth": {"keys": KEYS}})
    began = time.monotonic()
    for name, refused, times in (("loud", "RUN wipe", 1000), ("quiet", "SLEEP 1", 1)):
        client = server.connect()
        client.send(f"AUTH secret-{name}", *[refused] * times)
        assert codes(client, times + 1) == ["OK"] + ["unauthorized"] * times
    server.wait_for_log('it may not use the verb "SLEEP"')
    assert 99 <= server.log().count("refused key loud") <= 101 + time.monotonic() - began

    for source in ("127.0.0.1", "127.0.0.2"):
        assert server.connect(source=source).ask("AUTH secret-quiet") == "OK"
    server.wait_for_log("key quiet is first used from 127.0.0.2")
    assert server.log().count("key quiet is first used") == 2


def test_a_key_that_expires_is_a_trouble_and_is_then_shut_out(serve):
    def expiring_in(days):
        day = (datetime.now(timezone.utc) + timedelta(days)).date().isoformat()
        return with_api({"jobs": JOBS, "auth": {"keys": {"k": key("s", verbs=["*"], expires=day)}}})

    server = serve(expiring_in(2))
    client = server.connect()
    assert (client.ask("AUTH s"), client.ask("ECHO a")) == ("OK", "OK a")
    wait_until(lambda: "its last day is" in str(server.stats()["troubles"]), "the trouble")
    server.write_config(expiring_in(-1))
    wait_until(lambda: code(client.ask("ECHO a")) == "unauthorized", "the key to expire")
    refused = request(server, "GET", "/jobs", headers=bearer("s"))
    assert refused.status == 401 and b"expired" in refused.body
    server.wait_for_log("it has expired")


def test_removing_the_token_shuts_out_its_connections_even_amid_a_body(serve):
    server = serve(with_api({"jobs": JOBS, "auth": {"keys": KEYS, "token": "t"}}))
    worker, uploader = server.connect(), server.connect("api")
    assert worker.ask("AUTH t") == "OK"
    headers = ["Authorization: Bearer t", "Expect: 100-continue", "Transfer-Encoding: chunked"]
    uploader.write(raw("POST /jobs/wipe HTTP/1.1", *headers))
    assert read_head(uploader)[0] == 100

    def is_shut_out():
        uploader.write(b"400\r\n" + b"a" * 1024 + b"\r\n")  # Keeps up the pace of a body.
        return code(worker.ask("ECHO a")) == "unauthorized"

    server.write_config(with_api({"jobs": JOBS, "auth": {"keys": KEYS}}))
    wait_until(is_shut_out, "the token to go")
    server.wait_for_log("auth.token: removed")
    uploader.write(b"0\r\n\r\n")
    assert read_response(uploader)[0] == 401

    server.write_config(with_api({"jobs": JOBS, "auth": {"keys": KEYS, "token": "new"}}))
    server.wait_for_log("auth.token: set")
    assert code(worker.ask("RUN wipe")) == "unauthorized"


def test_log_requests_gives_a_line_for_each_request_and_no_argument(serve):
    listeners = [listener("work", log_requests=True), listener("work")]
    server = serve({"listeners": listeners, "jobs": JOBS, "auth": {"token": "private"}})
    server.ask("PING")
    with Client(server.ports("work")[1]) as unlogged:
        assert unlogged.ask("PING") == "OK PONG"
    client = server.connect()
    requests = ["private", "AUTH private", "ECHO private", "echo private", "SLEEP private"]
    client.send(*requests, "RUN cat private", "QUIT")
    client.read()
    server.wait_for_log("request QUIT")
    line = r"request (.*) from 127\.0\.0\.1:\d+ with (.*): (\w+) after [\d.]+ ms"
    assert re.findall(line, server.log()) == [
        ("PING", "no key", "ok"),
        ("an unknown verb", "no key", "unauthorized"),
        ("AUTH", "the token", "ok"),
        ("ECHO", "the token", "ok"),
        ("ECHO", "the token", "ok"),
        ("SLEEP", "the token", "bad_request"),
        ("RUN cat", "the token", "ok"),
        ("QUIT", "the token", "ok"),
    ]
    assert "private" not in server.log()


def test_a_line_of_the_log_begins_with_the_local_time_and_its_offset(serve):
    before = datetime.now(timezone.utc).replace(microsecond=0)
    server = serve(env={**os.environ, "TZ": "NST3:30"})
    server.wait_for_log("[info] tidepool starting")
    stamp = datetime.fromisoformat(server.log().split()[0])
    assert before <= stamp <= datetime.now(timezone.utc)
    assert stamp.utcoffset() == -timedelta(hours=3, minutes=30)


def test_every_response_is_dated(serve):
    server = serve(with_api({"jobs": JOBS}))
    before = datetime.now(timezone.utc).replace(microsecond=0)
    responses = [request(server, "POST", path) for path in ("/jobs/cat", "/verbs/ECHO", "/none")]
    for response in [*responses, server.get("/stats")]:
        date = parsedate_to_datetime(response.headers["Date"])
        assert before <= date <= datetime.now(timezone.utc)
