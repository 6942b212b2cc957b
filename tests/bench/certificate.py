"""A certificate for a benchmark's TLS listener."""

import subprocess
from pathlib import Path


def self_signed(folder: Path) -> Path:
    """One PEM file with its key, for loopback. RSA is the dearer of the usual two to sign with."""
    file = folder / "site.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 90 -subj /CN=localhost".split()
    command += ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    command += ["-keyout", str(file), "-out", str(file)]
    subprocess.run(command, check=True, capture_output=True)
    return file
