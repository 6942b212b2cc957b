"""The kill test of ./dev bench, made short."""

import subprocess
import sys

from serving import ROOT, TIDEPOOL

pytest_plugins = ["wine"]


def survive(executable, kills, **options):
    script = ROOT / "tests/bench/run_kills.py"
    arguments = ["--tidepool", executable, "--kills", str(kills), "--seed", "1"]
    subprocess.run([sys.executable, script, *arguments], check=True, timeout=300, **options)


def test_no_run_is_lost_or_started_twice():
    survive(TIDEPOOL, 20)


def test_nor_on_windows(wine):
    survive(wine.command[1], 6, env=wine.env)
