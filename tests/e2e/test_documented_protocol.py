"""Holds the server to the examples and the finer points of protocol.md and security.md."""

import time

import pytest
from examples import blocks, configs
from serving import fixed_pool, listener, wait_until

TOKEN = "correct-horse"
JOBS = {"sort": {"command": ["sort"]}}


def marked(example, mark):
    return [line[2:] for line in example.splitlines() if line.startswith(mark)]


@pytest.mark.parametrize("example", blocks("protocol.md", "text"), ids=lambda e: marked(e, ">")[0])
def test_an_example_gets_exactly_its_replies(serve, example):
    server = serve({"jobs": JOBS, "auth": {"token": TOKEN if TOKEN in example else None}})
    client = server.connect()
    client.send(*marked(example, ">"))
    client.half_close()
    assert client.read().decode().splitlines() == marked(example, "<")


def test_the_config_for_other_machines_admits_only_what_it_says(serve):
    [config] = configs("security.md")
    config["listeners"][0].update(address="127.0.0.1", port=0)
    config["listeners"][1].update(port=0)
    assert serve(config).connect().read() == b""

    config["listeners"][0]["allow"] = ["127.0.0.1"]
    client = serve(config).connect()
    assert client.ask("RUN sort a").startswith("ERR unauthorized ")
    assert client.ask(f"AUTH {config['auth']['token']}") == "OK"
    assert client.ask("SLEEP 1").startswith("ERR unknown_command ")
    client.send("RUN SORT a")
    assert client.data() == b"a\n"


def test_a_reply_ends_as_its_request_did_or_else_as_the_line_before(serve):
    client = serve({"limits": {"max_request_bytes": 10}}).connect()
    client.write(b"ECHO a\r\0ECHO b\r\r\nECHO far too long\nECHO c\nECHO d\r\nECHO e")
    client.half_close()
    assert client.read() == (
        b"OK a\r\nOK b\r\r\nERR too_long a request may have at most 10 bytes\r\n"
        b"OK c\nOK d\r\nOK e\r\n"
    )


def test_each_wrong_token_costs_half_a_second_and_the_third_closes(serve):
    client = serve({"auth": {"token": TOKEN}}).connect()
    start = time.monotonic()
    client.send("AUTH a", "AUTH b", "AUTH c", f"AUTH {TOKEN}")
    for attempt in (1, 2, 3):
        assert client.line() == "ERR unauthorized wrong token"
        assert time.monotonic() - start >= 0.5 * attempt
    assert client.read() == b""


def test_auth_counts_only_when_there_is_a_token_and_then_outlasts_it(server):
    client = server.connect()
    assert client.ask("AUTH first") == "OK"
    server.write_config({"auth": {"token": "first"}})
    wait_until(lambda: client.ask("ECHO a").startswith("ERR unauthorized "), "the token to apply")

    assert client.ask("AUTH first") == "OK"
    server.write_config({"auth": {"token": "second"}})
    wait_until(lambda: server.ask("AUTH second") == "OK", "the token to change")
    assert client.ask("ECHO a") == "OK a"


def test_a_new_allow_list_leaves_open_connections_alone(server):
    client = server.connect()
    assert client.ask("PING") == "OK PONG"
    server.write_config({"listeners": [listener("work", allow=["127.0.0.2"])]})
    server.wait_for_log("listeners: added")
    assert server.connect().read() == b""
    assert client.ask("ECHO a") == "OK a"


def test_the_echo_listener_follows_the_route_of_echo_and_needs_no_token(serve):
    routed = {"pools": {"other": fixed_pool(1)}, "routes": {"ECHO": "other"}}
    server = serve({**routed, "auth": {"token": TOKEN}})
    assert server.connect("echo").ask("hello") == "hello"
    assert server.pool("other")["completed"] > 0
    assert server.pool("default")["completed"] == 0
