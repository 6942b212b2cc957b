"""Compare a tuned pool with fixed ones on a PostgreSQL server of its own, from a cold start."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from contenders import report, tidepool, unserved
from subject import verdict

CONNECTIONS = 60  # All that the database allows.
CLIENTS = 400
SECONDS = 5
TABLES = """
    create table item as select id, md5(id::text) as name from generate_series(1, 20000) id;
    alter table item add primary key (id);
    create table sale (item int);
    analyze
"""

# The statement, and the fixed sizes to compare with.
LOADS = {
    "look-up": ("select name from item where id = 4711", [2, 4]),
    "scan": ("select count(*) from item where name like '%abc%'", [2, 4]),
    "commit": ("insert into sale values (1)", [16, 48]),
    "slow": ("select pg_sleep(0.03)", [CONNECTIONS]),
}


@contextmanager
def postgres() -> Iterator[None]:
    """On a socket file in a temporary folder, which libpq's environment variables then name."""
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory() as folder:
        user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if user:
            shutil.chown(folder, user)

        def run(tool: str, *arguments: str) -> None:
            command = [str(tools / tool), *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        os.environ.update(PGDATA=f"{folder}/data", PGHOST=folder, PGPORT="5432", PGUSER="postgres")
        run("initdb", "--auth=trust", "--username=postgres", "--no-sync")
        options = f"-k {folder} -c listen_addresses= -c max_connections={CONNECTIONS}"
        run("pg_ctl", "start", "--log=log.txt", f"--options={options}")
        try:
            run("psql", "--command", TABLES)
            yield
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def measure(client: Path, executable: Path, statement: str, size: int | None) -> Any:
    with tidepool(executable, size) as server:
        return report(client, server, SECONDS, ["--connections", str(CLIENTS), f"SQL {statement}"])


def share_unserved(result: Any) -> float:
    return unserved(result) / (unserved(result) + int(result["ok"]))


def compare(client: Path, executable: Path, name: str, rounds: int) -> bool:
    statement, sizes = LOADS[name]
    runs = [
        {size: measure(client, executable, statement, size) for size in (None, *sizes)}
        for _ in range(rounds)
    ]
    rates: dict[int | None, float] = {
        size: median(run[size]["ok_per_s"] for run in runs) for size in runs[0]
    }
    best = max(sizes, key=lambda size: rates[size])
    print(f"{name}: {rates[None]:.0f}/s tuned, {rates[best]:.0f}/s on {best} fixed")

    ratios = [run[None]["ok_per_s"] / run[best]["ok_per_s"] for run in runs]
    failed = max(share_unserved(run[None]) for run in runs)
    print(f"  failed, worst round: {failed:.3%} (target under 0.2%)", "MISSED" * (failed >= 0.002))
    typical = verdict("  median round", median(ratios), median(ratios) >= 0.95, "0.95x or more")
    worst = verdict("  worst round", min(ratios), min(ratios) >= 0.85, "0.85x or more")
    return typical and worst and failed < 0.002


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--database-server", type=Path, required=True)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=LOADS)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with postgres():
        met = [compare(args.tidepool, args.database_server, n, args.rounds) for n in args.loads]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
