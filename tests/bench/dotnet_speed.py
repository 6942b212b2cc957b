"""Compare tidepool on its defaults with .NET's thread pool, on tiny requests."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from contenders import load, program, tidepool
from loads import TINY
from subject import verdict

TARGETS = {"ping-pong": 1.4, "echo": 1.3, "pipelined": 1.4, "tiny-work": 1.4}
SOURCE = Path(__file__).parent / "dotnet"


def build_peer(dotnet: Path, folder: str) -> str:
    """Its formatter and analyzers run here, so that the lint does not need the SDK."""
    os.environ.update(DOTNET_CLI_TELEMETRY_OPTOUT="1", DOTNET_NOLOGO="1")
    os.environ.update(DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1")
    check = ["format", "whitespace", str(SOURCE), "--folder", "--verify-no-changes"]
    build = ["build", str(SOURCE), "-c", "Release", "-v", "quiet", "--disable-build-servers"]
    build += ["--source", folder, "--artifacts-path", folder]
    for arguments in (check, build):
        subprocess.run([str(dotnet), *arguments], check=True, stdout=sys.stderr)
    return f"{folder}/bin/Pool/release/Pool.dll"


def compare(ours: Path, dotnet: Path, peer: str, name: str, rounds: int) -> bool:
    rates: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        with tidepool(ours) as server:
            rates[0].append(load(ours, server, 1.5, TINY[name])["ok_per_s"])
        with program(dotnet, peer) as server:
            load(ours, server, 1, TINY[name])  # For its just-in-time compiler.
            rates[1].append(load(ours, server, 1.5, TINY[name])["ok_per_s"])
    our_rate, their_rate = median(rates[0]), median(rates[1])
    ratio = our_rate / their_rate
    label = f"{name}: {our_rate:,.0f} replies a second, to .NET's {their_rate:,.0f}"
    return verdict(label, ratio, ratio >= TARGETS[name], f"{TARGETS[name]}x or more")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--dotnet", type=Path, required=True, help="of an SDK, version 10")
    parser.add_argument("--loads", nargs="+", choices=TINY, default=TINY)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        peer = build_peer(args.dotnet, folder)
        met = [compare(args.tidepool, args.dotnet, peer, name, args.rounds) for name in args.loads]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
