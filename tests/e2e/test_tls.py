"""TLS listeners and clients, with real clients, on Linux and under Wine."""

import json
import os
import random
import shutil
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from certificates import Authority, TlsClient
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from serving import PATIENCE, Client, listener, tidepool, wait_until

pytest_plugins = ["wine"]


def config_with(tls, **settings):
    """The http listener that comes first is plain, for `stats`."""
    secure = [listener(protocol, tls=tls) for protocol in ("work", "echo", "http")]
    return {"listeners": [listener("http"), *secure], **settings}


def output_of(*words, stdin=b"", **options):
    options |= {"input": stdin, "capture_output": True, "timeout": PATIENCE}
    result = subprocess.run(list(map(str, words)), **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def closes(client):
    with suppress(ConnectionResetError):
        return client.read() == b""
    return True


class HandDriven:
    """A TLS client whose records the test sends as it likes."""

    def __init__(self, port, authority, preface=b""):
        self.raw = Client(port)
        self._incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = authority.context().wrap_bio(
            self._incoming, self.outgoing, server_hostname="localhost"
        )
        self._preface = preface
        self._until_done(self.tls.do_handshake)

    def _until_done(self, step):
        while True:
            with suppress(ssl.SSLWantReadError):
                return step()
            if self.outgoing.pending:
                self.raw.write(self._preface + self.outgoing.read())
            self._preface = b""
            self._incoming.write(self.raw.socket.recv(1 << 16) or pytest.fail("it closed"))

    def records(self, text):
        """After whatever is left of the handshake."""
        self.tls.write(text)
        return self.outgoing.read()

    def read(self):
        return self._until_done(self.tls.read)


def test_openssl_ncat_and_curl(serve, authority):
    server = serve(config_with(authority.issue("site")))
    work = server.port()
    assert f"listening for work on 127.0.0.1:{work}, with TLS" in server.log()
    s_client = f"openssl s_client -quiet -verify_return_error -connect localhost:{work}".split()
    for version in "-tls1_2", "-tls1_3":
        words = [*s_client, version, "-CAfile", authority.root]
        assert output_of(*words, stdin=b"ECHO hi\nQUIT\n").startswith(b"OK hi\nOK")

    ncat = ["ncat", "--ssl", "--ssl-verify", "--ssl-trustfile", authority.root, "-4", "localhost"]
    assert output_of(*ncat, work, stdin=b"SLEEP 50\nECHO hi\n") == b"OK 50\nOK hi\n"
    noise = random.randbytes(300_000)
    assert output_of(*ncat, server.port("echo"), stdin=noise) == noise

    url = f"https://localhost:{server.ports('http')[1]}/healthz"
    assert (
        output_of("curl", "-sS", "--noproxy", "*", "--cacert", authority.root, url) == b"running\n"
    )


def test_curl_calls_the_api(serve, authority):
    server = serve({"listeners": [listener("api", tls=authority.issue("site"))]})
    url = f"https://localhost:{server.port('api')}/verbs/ECHO"
    curl = ["curl", "-sSf", "--noproxy", "*", "--cacert", authority.root, "--data-binary", "@-"]
    body = random.randbytes(200_000).hex().encode()
    assert output_of(*curl, url, stdin=body).strip() == body


@linux_only
def test_nothing_older_than_tls_1_2(serve, authority):
    server = serve(config_with(authority.issue("site")))
    old = f"openssl s_client -tls1_1 -cipher ALL@SECLEVEL=0 -connect {server.address()}".split()
    assert subprocess.run(old, input=b"", capture_output=True, timeout=PATIENCE).returncode != 0
    server.wait_for_log("the TLS handshake failed: unsupported protocol")


def test_our_clients_verify_the_chain_and_the_name(serve, authority, command):
    other = listener("work", tls=authority.issue("other", hosts="DNS:other.test"))
    expired = listener("work", tls=authority.issue("expired", days=-1))
    listeners = [listener("work", tls=authority.issue("site")), other, expired, listener("work")]
    server = serve({"listeners": listeners})
    good, other, expired, plain = (f"127.0.0.1:{port}" for port in server.ports("work"))
    trusting = ["--ca-file", authority.root]

    by_name = good.replace("127.0.0.1", "localhost")
    assert command("send", "--to", by_name, "ECHO", "--tls", "hi", *trusting).stdout == "hi\n"
    load = command("bench", "--to", good, "--seconds", 0.2, "--connections", 3, "--json", *trusting)
    assert json.loads(load.stdout)["ok"] > 0 and load.returncode == 0
    for words, reason in [
        ([good, "--tls"], "its certificate is not trusted"),
        ([other, *trusting], "not for the name 127.0.0.1"),
        ([expired, *trusting], "expired"),
        ([plain, *trusting], "does not speak TLS"),
        ([good], "add --tls"),
    ]:
        refused = command("send", "--to", *words, "PING")
        assert refused.returncode == 1 and reason in refused.stderr
    no_certificate = command("send", "--ca-file", server.config_file, "PING")
    assert no_certificate.returncode == 2 and "holds no certificate" in no_certificate.stderr


@linux_only
def test_tls_alone_trusts_the_systems_store(serve, authority, program):
    server = serve(config_with(authority.issue("site")))
    words = [*program[0], "send", "--tls", "--to", server.address(), "ECHO", "hi"]
    assert output_of(*words, env=os.environ | {"SSL_CERT_FILE": str(authority.root)}) == b"hi\n"


@pytest.mark.parametrize("platform", ["windows"])
def test_tls_alone_trusts_the_windows_store(serve, tmp_path_factory, command, wine):
    """The impostor's root has the same name, and is sent along or not."""
    # Wine rejects the ECDSA signatures that have a leading zero, about one in a hundred.
    authority, impostor = (Authority(tmp_path_factory.mktemp("pki"), "rsa:2048") for _ in range(2))
    sites = [authority.issue("site"), impostor.issue("short"), impostor.issue("whole")]
    sites.append(authority.issue("expired", days=-1))
    (impostor.folder / "whole.pem").write_bytes(impostor.read("whole.pem", "root.crt"))
    server = serve({"listeners": [listener("work", tls=site) for site in sites]})
    with authority.trusted_by(wine):
        ports = server.ports("work")
        good, *bad = (command("send", "--tls", "--to", f"127.0.0.1:{x}", "PING") for x in ports)
    assert good.stdout == "PONG\n", good.stderr
    assert ["its certificate is not trusted" in one.stderr for one in bad] == [True] * 3


def test_the_forms_that_a_certificate_comes_in(serve, authority):
    for name in "modern", "triple-des", "rc2", "open", "jumbled", "locked":
        authority.issue(name)
    jumbled = authority.folder / "jumbled.txt"
    text = authority.read("root.crt", "issuer.crt", "jumbled.key", "jumbled.crt")
    jumbled.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    authority.openssl("pkey -in locked.key -aes256 -passout pass:sesame -out locked.enc")
    locked = {"certificate": "../pki/locked.pem", "key": "../pki/locked.enc", "password": "sesame"}
    forms = {
        "modern": authority.export("modern", "pässwörd"),
        "triple-des": authority.export("triple-des", "x", "-legacy -certpbe PBE-SHA1-3DES"),
        "rc2": authority.export("rc2", "x", "-legacy"),
        "open": {"certificate": authority.export("open", "")["certificate"]},
        "jumbled": {"certificate": str(jumbled)},
        "locked": locked,
    }
    server = serve({"listeners": [listener("work", tls=tls) for tls in forms.values()]})
    for name, port in zip(forms, server.ports("work"), strict=True):
        with TlsClient(port, authority) as client:
            assert client.server_name() == name and client.ask("ECHO hi") == "OK hi"


def test_check_names_what_is_wrong(authority, command, tmp_path):
    site, other = authority.issue("site"), authority.issue("other")
    pfx = authority.export("site", "sesame")
    utf16, cut = tmp_path / "utf16.pem", tmp_path / "cut.pem"
    utf16.write_text(authority.read("site.pem").decode(), encoding="utf-16")
    cut.write_bytes(authority.read("site.pem")[:-100])
    faults = {
        "the password is wrong": pfx | {"password": "barley"},
        "it needs a password": {"certificate": pfx["certificate"]},
        "the key does not match": site | {"key": other["key"]},
        "the certificate expired at 20": authority.issue("old", days=-1),
        "it holds no private key": {"certificate": site["certificate"]},
        "export it with the key": authority.export("other", "x", "-nokeys"),
        "it holds no certificate": {"certificate": site["key"]},
        "cannot read the file": {"certificate": "absent.pem"},
        "it is UTF-16": site | {"certificate": str(utf16)},
        "damaged or cut short": site | {"certificate": str(cut)},
        "needs 2,048 bits": authority.issue("weak", kind="rsa:1024"),
    }
    config = tmp_path / "tidepool.json"
    config.write_text(json.dumps({"listeners": [listener("work", tls=t) for t in faults.values()]}))
    checked = command("check", "--config", config)
    assert checked.returncode == 2 and "barley" not in checked.stderr
    for index, (line, fault) in enumerate(zip(checked.stderr.splitlines(), faults, strict=True)):
        assert f"listeners[{index}].tls: " in line and fault in line

    config.write_text(json.dumps(config_with(pfx)))
    checked = command("check", "--config", config)
    assert checked.returncode == 0 and "site.pfx" in checked.stdout
    assert "sesame" not in checked.stdout


def test_a_bad_certificate_stops_a_start(authority, tmp_path):
    authority.issue("site")
    config = tmp_path / "tidepool.json"
    config.write_text(json.dumps(config_with(authority.export("site", "a") | {"password": "b"})))
    started = tidepool("run", "--config", config)
    assert started.returncode == 2 and b"site.pfx: the password is wrong" in started.stderr


def test_renewal_drops_no_connection(serve, authority):
    tls = authority.issue("first", days=10)
    server = serve(config_with(tls))

    def certificate():
        [only] = server.stats()["certificates"]
        return only

    def name_served():
        with TlsClient(server.port(), authority) as client:
            return client.server_name()

    assert certificate()["days_left"] == 9 and certificate()["subject"] == "CN=first"
    server.wait_for_log("renew it")
    with TlsClient(server.port(), authority) as old_client:
        second = authority.issue("second", days=90)
        shutil.copy(second["certificate"], tls["certificate"])
        assert "does not match" in wait_until(lambda: certificate()["error"], "the refusal")
        assert name_served() == "first"

        shutil.copy(second["key"], tls["key"])
        wait_until(lambda: name_served() == "second", "the renewal")
        assert certificate()["days_left"] == 29 and certificate()["error"] is None
        assert old_client.ask("ECHO still here") == "OK still here"

    for part, file in authority.issue("stale", days=-1).items():
        shutil.copy(file, tls[part])
    wait_until(lambda: "expired" in (certificate()["error"] or ""), "the refusal")
    assert name_served() == "second"
    samples = [line for line in server.get("/metrics").text.splitlines() if "{file=" in line]
    seconds_left, in_force = (float(line.split()[-1]) for line in samples)
    assert 29 < seconds_left / 86400 <= 30 and in_force == 0


@linux_only
def test_a_reload_turns_tls_on_and_refuses_a_bad_certificate(serve, authority):
    server = serve({"listeners": [listener("work")]})
    plain = server.connect()
    assert plain.ask("ECHO before") == "OK before"
    server.write_config({"listeners": [listener("work", tls={"certificate": "absent.pem"})]})
    server.wait_for_log("reload failed")
    assert server.ask("ECHO plain") == "OK plain"

    authority.issue("site")
    server.write_config({"listeners": [listener("work", tls=authority.export("site", "sesame"))]})
    server.wait_for_log("with TLS")
    with TlsClient(server.port(), authority) as client:
        assert client.ask("ECHO secure") == "OK secure"
    assert plain.ask("ECHO after") == "OK after"
    assert "sesame" not in server.log()


def test_a_plain_client_is_closed_and_logged(serve, authority):
    server = serve(config_with(authority.issue("site")))
    server.connect().close()  # As a health check does, which is worth no line.
    client = server.connect()
    client.write(b"P")
    assert closes(client)
    server.wait_for_log("it sent plain text to a TLS port")
    assert server.log().count("[warning]") == 1


@linux_only
def test_stalled_handshakes_time_out_and_hold_nobody_up(serve, authority):
    server = serve(config_with(authority.issue("site")))
    stalled = [server.connect() for _ in range(50)]
    for client in stalled[1:]:
        client.write(b"\x16\x03\x01\x02\x00\x01")
    wait_until(lambda: server.stats()["buffered_bytes"] > 49 * 16_000, "them to be counted")
    with TlsClient(server.port(), authority) as client:
        assert client.ask("ECHO meanwhile") == "OK meanwhile"
        assert all(map(closes, stalled))
        assert client.ask("ECHO afterwards") == "OK afterwards"
    server.wait_for_log("did not finish a TLS handshake in 10 s")


@linux_only
def test_unfinished_records_are_held_to_the_memory_budget(serve, authority):
    server = serve(config_with(authority.issue("site"), limits={"max_buffered_bytes": 200_000}))
    with ExitStack() as stack:
        for _ in range(30):
            client = HandDriven(server.port(), authority)
            stack.enter_context(client.raw).write(client.records(b"x" * 16_000)[:-1])
        server.wait_for_log("max_buffered_bytes (200000) reached: closing")
        wait_until(lambda: server.stats()["connections"] <= 12, "room to be made")


@linux_only
def test_after_a_proxy_header(serve, authority):
    proxied = {"proxy_protocol": {"from": ["127.0.0.1"]}, "tls": authority.issue("site")}
    server = serve({"listeners": [listener("work", **proxied)]})
    client = HandDriven(server.port(), authority, b"PROXY TCP4 192.0.2.7 192.0.2.1 4000 443\r\n")
    with client.raw:
        client.raw.write(client.records(b"WHO\n"))
        assert b"192.0.2.7:4000" in client.read()
        for byte in client.records(b"ECHO slowly\n"):
            client.raw.write(bytes([byte]))
        assert client.read() == b"OK slowly\n"


@linux_only
def test_a_damaged_or_cut_record_runs_nothing(serve, authority):
    server = serve(config_with(authority.issue("site")))
    for spoil in (lambda wire: wire[:-1]), (lambda wire: wire[:-1] + bytes([wire[-1] ^ 1])):
        client = HandDriven(server.port(), authority)
        with client.raw:
            client.raw.write(spoil(client.records(b"ECHO x\n")))
            client.raw.half_close()
            with suppress(ConnectionResetError):
                client.raw.read()
    wait_until(lambda: server.stats()["connections"] == 0, "them to close")
    assert server.pool()["completed"] == 0


def test_large_replies_reach_a_slow_reader_whole(serve, authority):
    server = serve(config_with(authority.issue("site")))
    lines = [random.randbytes(400_000).hex().encode() for _ in range(12)]
    client = HandDriven(server.port(), authority)
    wire = client.records(b"".join(b"ECHO " + line + b"\n" for line in lines))
    with client.raw, ThreadPoolExecutor() as executor:
        client.raw.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 10)
        executor.submit(lambda: (client.raw.write(wire), client.raw.half_close()))
        wait_until(lambda: server.stats()["buffered_bytes"] > 800_000, "replies to back up")
        assert b"".join(iter(client.read, b"")) == b"".join(b"OK " + x + b"\n" for x in lines)


@linux_only
def test_one_too_many_is_told_so_and_a_stop_answers_the_rest(serve, authority):
    server = serve(config_with(authority.issue("site"), limits={"max_connections": 2}))
    with TlsClient(server.port(), authority) as client:
        server.connect()  # It never begins its handshake.
        wait_until(lambda: server.stats()["connections"] == 2, "both to be counted")
        with TlsClient(server.port(), authority) as extra:
            assert extra.read().startswith(b"ERR busy")
        client.send("SLEEP 300")
        server.wait_for_pool(busy=1)
        server.signal(signal.SIGTERM)
        assert client.read() == b"OK 300\n"
    assert server.wait() == 0 and "stop_timeout_ms" not in server.log()


def test_the_windows_service(new_service, authority):
    service = new_service("pool-test")
    service.do("install")
    authority.issue("site", kind="rsa:2048")
    shutil.copy(authority.export("site", "sesame", "-legacy")["certificate"], service.folder)
    tls = {"certificate": "site.pfx", "password": "sesame"}
    service.write_config({"listeners": [listener("http", tls=tls)]})
    service.do("start")
    url = f"https://localhost:{service.port('http')}/healthz"
    assert (
        output_of("curl", "-sS", "--noproxy", "*", "--cacert", authority.root, url) == b"running\n"
    )
    assert "site.pfx (CN=site), days left: 19" in service.do("status")

    shutil.copy(authority.export("site", "barley")["certificate"], service.folder)
    refused = service.attempt("reload")
    assert refused.returncode == 2 and "the password is wrong" in refused.stderr
