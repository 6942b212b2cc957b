"""A private certificate authority for tests, by way of the openssl program."""

import hashlib
import ssl
import struct
import subprocess
from contextlib import contextmanager

import pytest
from serving import Client

EC = "ec -pkeyopt ec_paramgen_curve:P-256"


class Authority:
    """A root, and below it the issuer of every site, so that a server must send a chain."""

    def __init__(self, folder, kind=EC):
        self.folder = folder
        self.root = folder / "root.crt"
        root = "-subj /CN=root -keyout root.key -out root.crt"
        self.openssl(f"req -x509 -newkey {kind} -nodes {root}")
        self._sign("issuer", "root", "basicConstraints=critical,CA:TRUE", kind, 30)

    def openssl(self, words, *more):
        command = ["openssl", *words.split(), *more]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def _sign(self, name, by, extension, kind, days):
        request = f"req -newkey {kind} -nodes -subj /CN={name} -addext {extension}"
        self.openssl(f"{request} -keyout {name}.key -out {name}.csr")
        signing = f"x509 -req -copy_extensions copy -CA {by}.crt -CAkey {by}.key -days {days}"
        self.openssl(f"{signing} -in {name}.csr -out {name}.crt")

    def read(self, *names):
        return b"".join((self.folder / name).read_bytes() for name in names)

    def issue(self, name, days=20, kind=EC, hosts="DNS:localhost,IP:127.0.0.1"):
        """A listener's "tls"."""
        self._sign(name, "issuer", f"subjectAltName={hosts}", kind, days)
        chain = self.folder / f"{name}.pem"
        chain.write_bytes(self.read(f"{name}.crt", "issuer.crt"))
        return {"certificate": str(chain), "key": str(self.folder / f"{name}.key")}

    def export(self, name, password, options=""):
        """The same as a .pfx, once it has been issued."""
        words = f"pkcs12 -export -in {name}.pem -inkey {name}.key -out {name}.pfx {options}"
        self.openssl(words, "-passout", f"pass:{password}")
        return {"certificate": str(self.folder / f"{name}.pfx"), "password": password}

    @contextmanager
    def trusted_by(self, wine):
        """Puts the root in the user's store, which is a list of properties in the registry."""
        der = ssl.PEM_cert_to_DER_cert(self.root.read_text())
        digest = hashlib.sha1(der).digest()
        parts = [(3, digest), (32, der)]
        blob = b"".join(struct.pack("<III", kind, 1, len(part)) + part for kind, part in parts)
        key = r"HKCU\Software\Microsoft\SystemCertificates\Root\Certificates"
        key += "\\" + digest.hex().upper()
        wine.run("reg", "add", key, "/v", "Blob", "/t", "REG_BINARY", "/d", blob.hex(), "/f")
        try:
            yield
        finally:
            wine.run("reg", "delete", key, "/f")

    def context(self):
        context = ssl.create_default_context(cafile=self.root)
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        return context


class TlsClient(Client):
    """It verifies the server, and takes a close without TLS's own notice for an error."""

    def __init__(self, port, authority, context=None):
        super().__init__(port)
        self._input.close()
        self.socket = (context or authority.context()).wrap_socket(
            self.socket, server_hostname="localhost", suppress_ragged_eofs=False
        )
        self._input = self.socket.makefile("rb")

    def server_name(self):
        return self.socket.getpeercert()["subject"][0][0][1]


@pytest.fixture
def authority(tmp_path):
    (tmp_path / "pki").mkdir()
    return Authority(tmp_path / "pki")
