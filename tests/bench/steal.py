"""How much of this virtual machine's processor time its host gave to others."""

import time
from pathlib import Path

STAT = Path("/proc/stat")
SHORTEST_S = 1  # The counters move in steps of 10 ms.


def read_ticks() -> tuple[int, int]:
    """Those stolen, and all of them."""
    ticks = [int(word) for word in STAT.read_text().split()[1:9]]
    return ticks[7], sum(ticks)


class StealMeter:
    def __init__(self) -> None:
        self._ticks = read_ticks() if STAT.exists() else None
        self._since = time.monotonic()
        self._text = "steal unknown"

    def describe(self) -> str:
        """Since the last reading. Figures that are printed together share one."""
        if self._ticks and time.monotonic() - self._since >= SHORTEST_S:
            (stolen_before, all_before), self._ticks = self._ticks, read_ticks()
            share = (self._ticks[0] - stolen_before) / (self._ticks[1] - all_before)
            self._since, self._text = time.monotonic(), f"steal {share:.0%}"
        return self._text
