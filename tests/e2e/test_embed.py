"""Programs that embed tidepool, built outside the tree as their authors would build them."""

import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from examples import blocks, configs, replay
from probes import code, codes, framed
from serving import PATIENCE, ROOT, TIDEPOOL, fixed_pool, wait_until

EMBED = ROOT / "tests/embed"


def call(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, timeout=1800, **options)


def build(source, folder, *options):
    shutil.copytree(source, folder / "source")
    call("cmake", "-G", "Ninja", "-S", folder / "source", "-B", folder / "build", *options)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count())
    environment = os.environ | {"CCACHE_BASEDIR": str(folder)}  # The folder differs in each run.
    call("cmake", "--build", folder / "build", "--parallel", jobs, env=environment)
    return folder / "build"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after the install, since a package must not depend on where it was put."""
    folder = tmp_path_factory.mktemp("package")
    call("cmake", "--install", TIDEPOOL.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def with_package(prefix):
    """CMake options. A sanitized library links only into a program with the same flags."""
    cache = (TIDEPOOL.parent / "CMakeCache.txt").read_text()
    flags = " ".join(re.findall(r"-fsanitize=\S+", cache))
    return [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror {flags}"]


@pytest.fixture(scope="module")
def phonebook(tmp_path_factory, with_package):
    return build(EMBED, tmp_path_factory.mktemp("phonebook"), *with_package) / "phonebook"


@pytest.fixture(scope="module")
def minimal(tmp_path_factory, with_package):
    return build(EMBED / "minimal", tmp_path_factory.mktemp("minimal"), *with_package)


def add_people(server):
    people = [("Front desk", "555-0100"), *((f"Room {n}", f"555-{n:04}") for n in range(1000))]
    with closing(sqlite3.connect(server.folder / "people.db")) as database, database:
        database.execute("CREATE TABLE people (name TEXT PRIMARY KEY, number TEXT)")
        database.executemany("INSERT INTO people VALUES (?, ?)", people)


def open_databases(server):
    links = [entry.path for entry in os.scandir(f"/proc/{server.pid}/fd")]
    return sum(os.path.realpath(link).endswith("people.db") for link in links)


def test_the_docs_show_the_code_that_is_built_here():
    sources = [(EMBED / name).read_text() for name in ("phonebook.cpp", "minimal/folder_size.cpp")]
    assert blocks("embedding.md", "cpp") == sources
    project = (EMBED / "CMakeLists.txt").read_text()
    for line in "".join(blocks("embedding.md", "cmake")).splitlines():
        assert line.rstrip(")") in project


def test_the_public_headers_are_documented_and_need_only_the_standard_library(prefix):
    headers = sorted((prefix / "include").rglob("*.h"))
    documented = re.findall(r"\| `(tidepool/.*?)`", (ROOT / "docs/embedding.md").read_text())
    assert [str(one.relative_to(prefix / "include")) for one in headers] == sorted(documented)
    for header in headers:
        for included in re.findall(r"#include (\S+)", header.read_text()):
            assert re.fullmatch(r'<\w+>|"tidepool/\w+\.h"', included), header


def test_the_example_through_find_package(serve, phonebook):
    server = serve(configs("embedding.md")[0], command=[phonebook])
    client = server.connect()
    assert client.ask("LOOKUP Front desk") == "ERR failed unable to open database file"
    add_people(server)
    replay(blocks("embedding.md", "console")[0], phonebook, server)

    assert client.ask("LOOKUP") == "ERR bad_request give a name"
    assert client.ask("LOOKUP ' OR 1 --") == "ERR failed no such name"
    assert client.ask("HELP").startswith("OK LOOKUP <name>, ECHO <text>, STATS")
    client.send("ECHO kept", "SLEEP 1", "RUN job")
    assert codes(client, 3) == ["OK kept", "unknown_command", "unknown_command"]
    assert server.stats()["name"] == "phonebook"
    assert server.stop() == 0


def test_each_worker_keeps_one_database_until_it_retires(serve, phonebook):
    config = {**configs("embedding.md")[0], "routes": {"LOOKUP": "lookups"}}
    server = serve({**config, "pools": {"lookups": fixed_pool(3)}}, command=[phonebook])
    add_people(server)
    client = server.connect()
    client.send(*(f"lookup Room {n}" for n in range(1000)))
    assert codes(client, 1000) == [f"OK 555-{n:04}" for n in range(1000)]
    assert 1 <= open_databases(server) <= 3
    server.write_config({})
    wait_until(lambda: open_databases(server) == 0, "the pool's workers to retire")


@pytest.mark.xdist_group("fetch")
def test_the_example_through_fetch_content(serve, tmp_path):
    repository = tmp_path / "tidepool.git"
    call("git", "init", "--quiet", "--bare", "--initial-branch=main", repository)
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-qm", "Copy")

    built = build(EMBED, tmp_path, f"-DTIDEPOOL_GIT_URL={repository.as_uri()}")
    assert not (built / "_deps/tidepool-build/tidepool").exists()
    server = serve(configs("embedding.md")[0], command=[built / "phonebook"])
    add_people(server)
    assert server.ask("LOOKUP Room 7") == "OK 555-0007"


def test_a_program_may_have_its_own_fmt_and_asio(serve, minimal, prefix):
    assert serve(command=[minimal / "own_libraries"]).ask("HALF") == "OK 0.50 at 127.0.0.1"
    listing = ["nm", "--extern-only", "--demangle", *prefix.rglob("*.a")]
    symbols = subprocess.check_output(listing, text=True)
    assert "fmt::in_tidepool::vformat" in symbols and "tidepool_asio::io_context" in symbols
    assert re.findall(r"\b(?:fmt::v\d|asio::|asio_signal|asio_detail_).*", symbols) == []


def test_a_handler_sees_its_peer_and_the_current_app_section(serve, minimal):
    server = serve(command=[minimal / "greeter"])
    client = server.connect()
    peer = "%s:%d" % client.socket.getsockname()
    assert client.ask("GREET") == f"OK Hello, {peer}"
    server.write_config({"app": {"greeting": "Grüß dich"}})
    wait_until(lambda: client.ask("GREET") == f"OK Grüß dich, {peer}", "the new greeting")


def test_an_exception_fails_one_request_and_forges_no_line(serve, minimal):
    server = serve(command=[minimal / "faulty"])
    client = server.connect()
    client.write(framed(b"THROW first\nOK forged") + b"ECHO next\n")
    assert codes(client, 2) == ["failed", "OK next"]
    server.wait_for_log("forged")
    assert "\nOK forged" not in server.log()


def test_a_handler_that_never_returns_is_answered_logged_and_left_behind(serve, minimal):
    pool = {"min_workers": 1, "max_run_ms": 300}
    config = {"pools": {"default": pool}, "limits": {"stop_timeout_ms": 200}}
    server = serve(config, command=[minimal / "faulty"])
    client = server.connect()
    client.send("HANG", "ECHO next")
    assert codes(client, 2) == ["interrupted", "OK next"]
    server.wait_for_log("has run for max_run_ms")
    assert server.stop() == 0
    assert "have not returned" in server.log()


def test_a_stop_answers_for_a_handler_that_never_returns(serve, minimal):
    server = serve({"limits": {"stop_timeout_ms": 200}}, command=[minimal / "faulty"])
    client = server.connect()
    client.send("HANG")
    server.wait_for_pool(busy=1)
    assert server.stop() == 0
    assert code(client.line()) == "interrupted"


def test_the_pool_alone_with_tasks_that_wait_for_tasks(minimal, tmp_path):
    for branch in range(6):
        folder = tmp_path / str(branch)
        for _ in range(8):
            folder.mkdir()
            (folder / "file").write_bytes(b"x" * 100)
            folder /= "deeper"
    total = subprocess.check_output(minimal / "folder_size", cwd=tmp_path, timeout=PATIENCE)
    assert int(total) == 6 * 8 * 100
