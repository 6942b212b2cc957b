"""The programs that people reach for, each of which ends its input in its own way."""

import random
import subprocess

import pytest
from serving import PATIENCE

# These send a FIN at the end of their input, and go on reading.
HALF_CLOSING = [
    "nc.openbsd -N {host} {port}",
    "nc.openbsd -q0 {host} {port}",
    f"nc.traditional -q{PATIENCE} {{host}} {{port}}",
    "ncat {host} {port}",
    f"socat -t{PATIENCE} - TCP:{{host}}:{{port}}",
]

# These wait for the server to close.
SILENT = [
    "nc.openbsd {host} {port}",
    "nc.traditional {host} {port}",
    "ncat --no-shutdown {host} {port}",
]


def pipe(client, port, data):
    command = client.format(host="127.0.0.1", port=port).split()
    return subprocess.run(command, input=data, capture_output=True, timeout=PATIENCE).stdout


@pytest.mark.parametrize("client", HALF_CLOSING)
def test_the_end_of_input_brings_every_reply(server, client):
    replies = pipe(client, server.port(), b"SLEEP 200\nECHO no line end")
    assert replies == b"OK 200\nOK no line end\n"


@pytest.mark.parametrize("client", HALF_CLOSING + SILENT)
def test_quit_ends_the_client(server, client):
    assert pipe(client, server.port(), b"SLEEP 200\nQUIT\n") == b"OK 200\nOK bye\n"


@pytest.mark.parametrize("client", HALF_CLOSING)
def test_a_binary_file_comes_back_from_the_echo_port(server, client):
    data = random.Random(1).randbytes(1 << 20)
    assert pipe(client, server.port("echo"), data) == data


@pytest.mark.parametrize("client", ["nc.openbsd -C -N {host} {port}", "ncat -C {host} {port}"])
def test_a_client_that_sends_crlf_gets_it_back(server, client):
    assert pipe(client, server.port(), b"ECHO a\nPING\n") == b"OK a\r\nOK PONG\r\n"


@pytest.mark.parametrize("enter", [b"\n", b"\r"])
def test_telnet(server, spawn, enter):
    """Its input stays open, as at a keyboard: at the end of a pipe it quits without reading."""
    command = ["timeout", PATIENCE, "telnet", "127.0.0.1", server.port()]
    telnet = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    telnet.stdin.write(b"echo hello" + enter + b"quit" + enter)
    telnet.stdin.flush()
    assert telnet.stdout.read().splitlines()[-2:] == [b"OK hello", b"OK bye"]


def test_the_command_that_the_server_suggests_works(server):
    suggestion = server.console().split("try: ")[1].splitlines()[0]
    output = subprocess.check_output(suggestion, shell=True, timeout=PATIENCE)
    assert output == b"OK hello\nOK bye\n"
