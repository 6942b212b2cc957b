"""A short run of the soak. It is too short, and may be too sanitized, to judge memory."""

import subprocess
import sys

from serving import ROOT, TIDEPOOL


def test_no_reply_is_lost_amid_reloads_resizes_and_resets():
    options = ["--tidepool", TIDEPOOL, "--requests", "150000", "--rounds", "3", "--any-memory"]
    subprocess.run(
        [sys.executable, ROOT / "tests/bench/soak.py", *options], check=True, timeout=600
    )
