"""A certificate is good only while each of its issuers is."""

import json

from serving import check, listener


def issuer_for(authority, days):
    """Another certificate for the issuer's own key."""
    signing = f"x509 -req -copy_extensions copy -CA root.crt -CAkey root.key -days {days}"
    authority.openssl(f"{signing} -in issuer.csr -out issuer{days}.crt")
    return f"issuer{days}.crt"


def site(authority, *chain):
    tls = authority.issue("site", days=90)
    (authority.folder / "site.pem").write_bytes(authority.read("site.crt", *chain))
    return {"listeners": [listener("work", tls=tls), listener("http")]}


def test_an_expired_issuer_fails_the_check_and_is_a_trouble(authority, serve, tmp_path):
    config = site(authority, issuer_for(authority, -1))
    checked = check(tmp_path, config)
    assert checked.returncode == 2 and b"its issuer CN=issuer expired at" in checked.stderr
    stats = serve(config).stats()
    assert stats["certificates"][0]["days_left"] < 0
    assert "certificate_expired" in json.dumps(stats["troubles"])


def test_the_days_left_are_those_of_the_first_to_end(authority, serve):
    server = serve(site(authority, issuer_for(authority, 5)))
    assert server.stats()["certificates"][0]["days_left"] == 4
    server.wait_for_log("the certificate of its issuer CN=issuer expires at")


def test_expired_certificates_that_a_client_would_not_use_do_no_harm(authority, tmp_path):
    authority.issue("stranger", days=-1)
    config = site(authority, issuer_for(authority, -1), "stranger.crt", "issuer.crt")
    assert check(tmp_path, config).returncode == 0
