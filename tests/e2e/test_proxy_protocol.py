"""PROXY headers. The addresses in them are only text: every connection is on loopback."""

import socket
import struct

import pytest
from serving import listener

V1 = b"PROXY TCP4 192.0.2.1 198.51.100.2 50000 443\r\n"
V2_SIGNATURE = b"\r\n\r\n\0\r\nQUIT\n"


def v2(client, server):
    family, code = (socket.AF_INET6, 0x21) if ":" in client else (socket.AF_INET, 0x11)
    body = socket.inet_pton(family, client) + socket.inet_pton(family, server)
    body += struct.pack("!HH", 50000, 443)
    return V2_SIGNATURE + struct.pack("!BBH", 0x21, code, len(body)) + body


@pytest.fixture
def proxied(serve):
    def start(protocol="work", **settings):
        behind_proxy = listener(protocol, proxy_protocol={"from": ["127.0.0.1/32"]}, **settings)
        return serve({"listeners": [behind_proxy], "log": {"level": "debug"}})

    return start


@pytest.mark.parametrize(
    "header, client_seen, server_seen",
    [
        (V1, "192.0.2.1:50000", "198.51.100.2:443"),
        (v2("192.0.2.1", "198.51.100.2"), "192.0.2.1:50000", "198.51.100.2:443"),
        (v2("2001:db8::1", "2001:db8::2"), "[2001:db8::1]:50000", "[2001:db8::2]:443"),
    ],
    ids=["v1", "v2", "v2-ipv6"],
)
def test_who_and_the_log_show_the_real_client(proxied, header, client_seen, server_seen):
    server = proxied()
    with server.connect() as client:
        for byte in header:
            client.write(bytes([byte]))
        who = client.ask_json("WHO")
    assert (who["client"], who["server"]) == (client_seen, server_seen)
    server.wait_for_log(client_seen)


def test_a_proxy_that_speaks_for_itself_is_the_client(proxied):
    client = proxied().connect()
    client.write(V2_SIGNATURE + b"\x20\0\0\0")
    assert client.ask_json("WHO")["client"] == "%s:%d" % client.socket.getsockname()


def test_bytes_that_come_with_the_header_are_kept(proxied):
    client = proxied("echo").connect("echo")
    payload = V1 + bytes(range(256)) * 40
    client.write(V1 + payload)
    client.half_close()
    assert client.read() == payload


@pytest.mark.parametrize("sent", [b"PING\n", b"PROXY TCP4 nobody\r\nPING\n", b"PROXY TC"])
def test_the_header_is_mandatory(proxied, sent):
    client = proxied().connect()
    client.write(sent)
    assert client.read() == b""


def test_only_a_listed_proxy_may_connect(proxied):
    server = proxied()
    assert server.connect(source="127.0.0.2").read() == b""
    server.wait_for_log("turned away 127.0.0.2")


def test_the_allow_list_tests_the_named_client(proxied):
    server = proxied(allow=["192.0.2.0/24"])
    allowed, other = server.connect(), server.connect()
    allowed.write(V1)
    assert allowed.ask("PING") == "OK PONG"
    other.write(v2("203.0.113.9", "198.51.100.2"))
    assert other.read() == b""
    server.wait_for_log("turned away 203.0.113.9")


def test_an_ordinary_listener_does_not_believe_a_header(server):
    client = server.connect()
    client.write(V1)
    assert client.line().startswith("ERR unknown_command")
    assert client.ask_json("WHO")["client"].startswith("127.0.0.1:")
