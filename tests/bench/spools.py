"""The server's peak memory when 1 GiB goes into a job and 1 GiB comes out, over HTTP."""

import argparse
import json
import sys
import time
import zlib
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path

from subject import LISTENERS, Subject, running, verdict

MIB = 1 << 20
PIECES = 1024
MOST_MEMORY = 64 * MIB


def piece(number: int) -> bytes:
    return number.to_bytes(4, "big") * (MIB // 4)


def check_body(response: HTTPResponse) -> None:
    received = wanted = 0
    for number in range(PIECES):
        received = zlib.crc32(response.read(MIB), received)
        wanted = zlib.crc32(piece(number), wanted)
    if response.status != 200 or received != wanted or response.read():
        raise AssertionError(f"the output is wrong, with status {response.status}")


def copy_through(server: Subject, detached: bool) -> None:
    connection = HTTPConnection("localhost")
    connection.sock = server.connect("api")
    headers = {"Content-Length": str(PIECES * MIB)}
    headers |= {"Prefer": "respond-async"} if detached else {}
    connection.request("POST", "/jobs/copy", map(piece, range(PIECES)), headers)
    response = connection.getresponse()
    if detached:
        connection.request("GET", f"/runs/{json.load(response)['id']}/output?follow")
        response = connection.getresponse()
    check_body(response)
    connection.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    executable = parser.parse_args().tidepool
    job = {
        "command": [str(executable.resolve().parent / "tests/child/job_child"), "cat"],
        "max_input_bytes": PIECES * MIB,
        "max_output_bytes": PIECES * MIB,
    }
    config = {
        "listeners": [*LISTENERS, {"protocol": "api", "address": "127.0.0.1", "port": 0}],
        "jobs": {"copy": job},
        "runs": {"max_bytes": 4 * PIECES * MIB},
    }
    met = True
    for kind in ("attached", "detached"):
        with running(executable, {}, config) as server:
            start = time.monotonic()
            copy_through(server, kind == "detached")
            peak = server.peak_resident_bytes()
            print(f"{kind}: {time.monotonic() - start:.1f} s, {peak / MIB:.1f} MiB at the peak")
        met &= verdict("that peak to 64 MiB", peak / MOST_MEMORY, peak < MOST_MEMORY, "under 1x")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
