"""A warm Python job against the same job run cold."""

import os

import pytest
import python_cases as cases
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from scripts import call, job_stats, python, save

pytest_plugins = ["wine"]

INPUT = "first\r\n王小明\nlast".encode()


class Pair:
    """One script as the jobs `cold` and `warm`."""

    def __init__(self, serve, interpreter):
        job = {
            "command": [*interpreter, "script.py", "{who}", 'a "b" c\\'],
            "params": {"who": {"default": "nobody"}},
            "env": {"FROM_CONFIG": "1"},
            "max_output_bytes": 4 << 20,
        }
        self.server = serve({"jobs": {"cold": job, "warm": {**job, "warm": "python"}}})
        self.client = self.server.connect()
        for name, source in cases.BESIDE.items():
            save(self.server.folder, name, source)

    def run(self, job, source=None, data=INPUT, **params):
        if source:
            save(self.server.folder, "script.py", source)
        return call(self.client, job, data, **params)

    def compare(self, name, source):
        """The first warm run is another caller's, and must leave no trace in the second."""
        cold = self.run("cold", source, who="王")
        self.run("warm", data=b"another\n" * 9, who="Ann")
        assert self.run("warm", who="王") == cold, name
        return cold

    def started(self):
        return job_stats(self.server, "warm")["processes_started"]


@pytest.fixture
def pair(serve, platform):  # noqa: F811
    return Pair(serve, [python(platform)])


def test_ordinary_scripts_do_the_same_and_leave_nothing_behind(pair, platform):  # noqa: F811
    fresh = pair.run("cold", cases.SURVEY)
    assert isinstance(fresh, bytes), fresh
    for name, source in {
        **cases.EVERYWHERE,
        **(cases.ON_LINUX if platform == "linux" else {}),
    }.items():
        pair.compare(name, source)
        assert pair.run("warm", cases.SURVEY) == fresh, f"after {name}"
        assert pair.started() == 1, f"{name} cost a process"


def test_scripts_that_use_their_process_up_do_the_same(pair, platform):  # noqa: F811
    more = cases.LAST_ON_LINUX if platform == "linux" else {}
    for name, source in {**cases.LAST_EVERYWHERE, **more}.items():
        before = pair.started()
        pair.compare(name, source)
        assert pair.started() > before, name
    assert "job warm has to replace a warm process: the script ended before" in pair.server.log()


def test_text_is_utf8_and_long_input_is_whole(pair):
    assert pair.compare("name", "print(ascii(input().strip()), ascii(input()), '王')").strip() == (
        "'first' '\\u738b\\u5c0f\\u660e' 王".encode()
    )
    copy = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())"
    for size in 0, 4096, 4097, 1_000_000:
        data = os.urandom(size)
        assert pair.run("warm", copy, data) == data
    assert pair.run("warm", "print(end='deaf')", b"x" * 1_000_000) == b"deaf"


@linux_only
def test_long_input_is_still_a_pipe(pair):
    source = "import os, stat; print(stat.S_ISFIFO(os.fstat(0).st_mode))"
    assert pair.run("warm", source, b"x" * 500_000) == b"True\n"


@linux_only
def test_values_that_never_repeat_do_not_pile_up(pair):
    source = "print(open('/proc/self/statm').read().split()[1])"
    save(pair.server.folder, "script.py", source)
    pages = [int(pair.run("warm", who=f"{number:04000}")) for number in range(600)]
    assert pages[-1] - pages[100] < 100


def test_an_edit_takes_effect_though_size_and_time_stay(pair):
    for number in "123":
        module = save(pair.server.folder, "edited.py", f"VALUE = {number}")
        script = save(
            pair.server.folder, "script.py", f"import edited; print(edited.VALUE, {number})"
        )
        for file in module, script:
            os.utime(file, (1e9, 1e9))
        assert pair.run("warm").split() == [number.encode()] * 2
    assert pair.started() == 1


@linux_only
@pytest.mark.parametrize("option", ["-u", "-I", "-OO"])
def test_the_interpreters_options_hold(serve, option):
    source = """
        import os, sys
        print(sys.flags, sys.path)
        os.write(1, b"raw")
    """
    Pair(serve, [python(), option]).compare(option, source)


@linux_only
def test_an_installed_module_is_imported_once_and_keeps_its_own_set_up(pair):
    save(pair.server.folder, "lib/counter-1.dist-info/RECORD", "counter.py,,\n")
    source = """
        import logging, os, sys
        os.environ["COUNTER"] = "set"
        log = logging.getLogger("counter")
        log.addHandler(logging.StreamHandler(sys.stdout))
        runs = []
    """
    save(pair.server.folder, "lib/counter.py", source)
    script = """
        import io, os, sys
        sys.path.append("lib")
        os.environ.setdefault("CALLER", sys.argv[1])
        import counter
        counter.runs.append(1)
        seen = len(counter.runs), os.environ["COUNTER"], os.environ["CALLER"]
        counter.log.warning("%d %s %s", *seen)
        sys.stdout.close()
    """
    assert pair.run("warm", script, who="Ann") == b"1 set Ann\n"
    assert pair.run("warm", who="Bob") == b"2 set Bob\n"


@linux_only
def test_the_exception_comes_first_and_whole(pair):
    source = "import sys; print('noise' * 999, file=sys.stderr); raise ValueError('x' * 9000 + '!')"
    for job in "cold", "warm":
        assert pair.run(job, source).startswith(
            f"ERR failed exit code 1: ValueError: {'x' * 9000}!\\n"
        )
