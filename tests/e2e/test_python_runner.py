"""The Python runner by itself, where a test must control the channel or choose the Python."""

import json
import os
import re
import signal
import subprocess
import sys
import zipapp

import pytest
import python_cases as cases
from runner_channel import Runner, message
from scripts import save, tool
from serving import wait_until

pytestmark = pytest.mark.not_sanitized("runs no server")

INPUT = "first\r\n王小明\nlast".encode()
both_modes = pytest.mark.parametrize("mode", ["fresh", "warm"])


@pytest.fixture
def start(tmp_path):
    """Starts runners in the test's folder, which has a site-packages. Each has said `ready`."""
    runners = []
    os.mkdir(tmp_path / "site-packages")

    def start(script="script.py", python=sys.executable, greeting="ready", **settings):
        runners.append(Runner(python, tmp_path, script, environment(tmp_path), **settings))
        assert runners[-1].hear() == greeting, runners[-1].written()
        return runners[-1]

    yield start
    for runner in runners:
        runner.close()


def environment(folder):
    return {"PYTHONPATH": f"{folder}/site-packages", "PWD": str(folder), "FROM_CONFIG": "1"}


def plain(result):
    code, output, errors = result
    return code, output, re.sub(rb"0x\w+", b"", errors)


def cold(folder, *words, who="王", python=sys.executable):
    variables = {**environment(folder), "TIDEPOOL_PARAM_WHO": who}
    command = [python, *words, who]
    done = subprocess.run(command, cwd=folder, env=variables, input=INPUT, capture_output=True)
    return plain((done.returncode, done.stdout, done.stderr))


def run(runner, who="王", **parts):
    """What this run adds to the streams, and its exit code."""
    output, errors = map(len, runner.written()) if runner.runs else (0, 0)
    runner.runs += 1
    runner.send(message([who], [f"TIDEPOOL_PARAM_WHO={who}"], **(parts or {"data": INPUT})))
    runner.said = runner.hear()
    code = int(runner.said[5:]) if runner.said.startswith("done ") else runner.end()[0]
    return plain((code, runner.written()[0][output:], runner.written()[1][errors:]))


@both_modes
@pytest.mark.parametrize("version", ["oldest", "newest"])
def test_the_oldest_and_newest_python_do_as_they_do_cold(start, tmp_path, version, mode):
    python = tool(f"python-{version}/bin/python")
    for name, source in cases.BESIDE.items():
        save(tmp_path, name, source)
    # Python 3.8 puts a syntax error at the end of a file on another line than compile() does.
    left_out = "pandas", "pandas options", "loguru", "syntax error"
    runner = None
    for name, source in {"survey": cases.SURVEY, **cases.EVERYWHERE, **cases.ON_LINUX}.items():
        if name not in left_out:
            save(tmp_path, "script.py", source)
            if mode == "fresh" or not runner:
                runner = start(python=python, mode=mode)
            assert run(runner) == cold(tmp_path, "script.py", python=python), name
            assert mode == "fresh" or runner.said.startswith("done "), name


def test_a_fresh_process_loads_no_undoing_code(start, tmp_path):
    source = """
        import gc, sys
        gc.unfreeze()
        functions = [one for one in gc.get_objects() if type(one) is type(lambda: 0)]
        print(*{one.__code__.co_filename for one in functions}, "ctypes" in sys.modules)
    """
    save(tmp_path, "script.py", source)
    fresh, warm = (run(start(mode=mode))[1] for mode in ("fresh", "warm"))
    for part in b"<tidepool warm>", b"<tidepool settings>", b"<tidepool baseline>", b"True":
        assert part in warm and part not in fresh


@pytest.mark.parametrize("opened", ["at import", "in the run"])
def test_a_fresh_exit_closes_a_file_that_a_library_holds(start, tmp_path, opened):
    library = """
        def write(text):
            global log
            log = log or open("log", "w")
            log.write(text)
        log = None
    """
    save(tmp_path, "site-packages/audit.py", library + "    write('')" * (opened == "at import"))
    save(tmp_path, "script.py", "import audit\naudit.write('kept')")
    assert run(start(mode="fresh"))[0] == 0
    assert (tmp_path / "log").read_text() == "kept"


READERS = {
    "arguments": "import sys; SEEN = sys.argv[1:]",
    "joined arguments": "import sys; SEEN = ' '.join(sys.argv), ['x'] + sys.argv, len(sys.argv)",
    "argparse": "import argparse; SEEN = argparse.ArgumentParser().parse_args()",
    "variable": "import os; SEEN = os.getenv('TIDEPOOL_PARAM_WHO')",
    "environment": "import os; SEEN = os.environ.copy().get('TIDEPOOL_PARAM_WHO')",
    "input": "import sys; SEEN = sys.stdin.readline()",
    "binary input": "import sys; SEEN = sys.stdin.buffer.read()",
    "descriptor": "SEEN = open(0).read()",
}


@both_modes
@pytest.mark.parametrize("reader", READERS)
def test_an_import_that_reads_from_the_run_gets_that_run(start, tmp_path, mode, reader):
    save(tmp_path, "site-packages/reader.py", READERS[reader])
    save(tmp_path, "script.py", "import json, reader\nprint(reader.SEEN)")
    runner = start(mode=mode)
    assert run(runner) == cold(tmp_path, "script.py")
    assert mode == "fresh" or runner.said.startswith("leaving a module reads ")


def test_a_warm_process_is_not_reused_after_a_later_import_has_read_from_the_run(start, tmp_path):
    save(tmp_path, "site-packages/reader.py", READERS["arguments"])
    save(tmp_path, "script.py", "print(__import__('reader').SEEN)")
    runner = start()
    assert run(runner, "Ann")[1] == b"['Ann']\n"
    assert runner.said == "leaving a module reads the arguments as it is imported"


def test_an_import_may_keep_the_streams_and_arguments_for_later(start, tmp_path):
    library = """
        import os, sys, urllib.request
        NAME, PROXIES, HOME = sys.argv[0], urllib.request.getproxies(), os.environ.get("HOME")
        def main(words=sys.argv, stream=sys.stdin, variables=os.environ):
            print(NAME, words, stream.readline(), variables["TIDEPOOL_PARAM_WHO"])
    """
    save(tmp_path, "site-packages/tool.py", library)
    save(tmp_path, "script.py", "import tool\ntool.main()")
    runner = start()
    for who in "Ann", "Bob":
        assert run(runner, who) == cold(tmp_path, "script.py", who=who)
        assert runner.said == "done 0"


@both_modes
@pytest.mark.parametrize("form", ["own package", "installed package", "module", "folder", "zipapp"])
def test_modules_folders_and_zipapps(start, tmp_path, mode, form):
    main = """
        import slow, sys
        print(__name__, __file__, __package__, sorted(globals()), sys.argv, sys.path[0])
        raise ValueError(sys.argv[1])
    """
    save(tmp_path, "site-packages/slow.py", "open('imported', 'w').close()")
    app = "site-packages/app" if form == "installed package" else "app"
    save(tmp_path, f"{app}/__init__.py", "'A package.'")
    save(tmp_path, f"{app}/__main__.py", main)
    save(tmp_path, f"{app}/tool.py", main)
    zipapp.create_archive(tmp_path / app, tmp_path / "app.pyz")
    others = {"module": ["-m", "app.tool"], "folder": ["app"], "zipapp": ["app.pyz"]}
    words = others.get(form, ["-m", "app"])
    settings = {"script": "", "module": words[1]} if words[1:] else {"script": words[0]}
    runner = start(mode=mode, **settings)
    assert (tmp_path / "imported").exists()
    for who in ["Ann", "Bob"] if mode == "warm" else ["Ann"]:
        assert run(runner, who) == cold(tmp_path, *words, who=who)


@both_modes
def test_a_preloaded_module_is_loaded_ahead_and_kept_until_it_is_edited(start, tmp_path, mode):
    save(tmp_path, "weights.py", "VALUE = 1")
    save(tmp_path, "model.py", "import weights\nopen('loads', 'a').write('x')")
    save(
        tmp_path,
        "script.py",
        "def main():\n    import model\n    print(model.weights.VALUE)\nmain()",
    )
    runner, spare = (start(mode=mode, preload="model") for _ in range(2))
    for _ in range(2 if mode == "warm" else 1):
        assert run(runner)[1] == b"1\n"
    assert (tmp_path / "loads").read_text() == "xx"
    save(tmp_path, "weights.py", "VALUE = 2")
    if mode == "warm":
        spare.send(message())
    assert spare.hear() == "stale"
    assert run(start(mode=mode, preload="model"))[1] == b"2\n"


@pytest.mark.parametrize("change", ["script.py", "site-packages/new-1.dist-info/RECORD"])
def test_a_spare_is_stale_after_an_edit_or_an_install(start, tmp_path, change):
    save(tmp_path, "script.py", "print('old')")
    os.utime(tmp_path / "site-packages", (1e9, 1e9))
    spare = start(mode="fresh")
    save(tmp_path, change, "print('newer')")
    spare.send(message(data=b"x" * 300_000))
    assert spare.hear() == "stale"
    assert spare.end() == (0, b"", b"")


@pytest.mark.parametrize("mode", ["fresh", "warm", "function"])
def test_a_failed_preload_names_its_cause(start, tmp_path, mode):
    save(tmp_path, "model.py", "raise ValueError('no weights')")
    save(tmp_path, "script.py", "import model")
    runner = start(
        mode=mode, preload="model", greeting="leaving the preload model failed with ValueError"
    )
    code, _, errors = runner.end()
    assert code == 1 and errors.endswith(b"ValueError: no weights\n") and b"<tidepool" not in errors


def test_a_context_made_by_an_import_is_the_same_in_each_warm_run(start, tmp_path):
    save(tmp_path, "site-packages/money.py", "import decimal; decimal.getcontext().prec = 6")
    source = """
        import decimal, money
        print(decimal.Decimal("233.7512345") + 0)
        decimal.getcontext().prec = 3
    """
    save(tmp_path, "script.py", source)
    runner = start()
    assert [run(runner)[1] for _ in range(2)] == [b"233.751\n"] * 2


@pytest.mark.parametrize("name", ["loguru", "fileinput"])
def test_a_library_that_cannot_be_reset_costs_the_process_and_is_named(start, tmp_path, name):
    save(tmp_path, f"site-packages/{name}.py", "'A later version, with nothing where it was.'")
    save(tmp_path, "script.py", f"import {name}\nprint('right')")
    runner = start()
    assert run(runner) == (0, b"right\n", b"")
    assert runner.said.startswith(f"leaving this version of {name} cannot be reset")


def test_a_daemon_that_has_left_the_session_costs_the_warm_process(start, tmp_path):
    source = "import os; os.system('setsid sh -c \"until test -e over; do sleep 0.1; done\" &')"
    save(tmp_path, "script.py", source)
    runner = start()
    run(runner)
    (tmp_path / "over").touch()
    assert runner.said == "leaving the script left a process behind"


@both_modes
def test_a_long_input_is_never_held_whole(start, tmp_path, mode):
    source = """
        import os, sys
        size = sum(map(len, iter(lambda: sys.stdin.buffer.read(65536), b"")))
        peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
        print(size, int(peak.split()[1]) < 40_000, os.getcwd() == os.environ["PWD"], os.getcwd())
    """
    save(tmp_path, "script.py", source)
    data, out = bytes(64 << 20), tmp_path / "site-packages"
    (tmp_path / "input").write_bytes(data)
    assert run(start(mode=mode), data=data)[1] == f"{len(data)} True True {tmp_path}\n".encode()
    from_file = run(start(mode=mode), file=bytes(tmp_path / "input"), folder=bytes(out))
    assert from_file[1] == f"{len(data)} True True {out}\n".encode()


STEPS = """
    import asyncio, os, time
    def step(body):
        open(f"began-{body}", "w").close()
        print("in", body)
        while body == "slow" and not os.path.exists("gate"):
            time.sleep(0.01)
        return os._exit(9) if body == "crash" else body
    async def wait():
        try:
            open("began", "w").close()
            await asyncio.sleep(100)
        finally:
            print("tidied")
"""


def steps(start, folder, *bodies):
    save(folder, "script.py", STEPS)
    runner = start(mode="function", function="step")
    runner.send(b"".join(message(data=body.encode()) for body in bodies))
    return runner


def began(folder):
    return sorted(file.name[6:] for file in folder.glob("began-*"))


def test_each_answer_follows_its_prints_and_comes_before_the_next_run(start, tmp_path):
    runner = steps(start, tmp_path, "a", "b", "crash", "never")
    heard = list(iter(runner.hear, ""))
    assert heard == [
        "errors: in a\n",
        "returned text: a",
        "errors: in b\n",
        "returned text: b",
        "errors: in crash\n",
    ]
    assert began(tmp_path) == ["a", "b", "crash"]


def test_runs_that_are_taken_back_never_begin(start, tmp_path):
    runner = steps(start, tmp_path, "slow", "a", "b")
    assert runner.hear() == "errors: in slow\n"
    runner.send(b"back\n" + message(data=b"c"))
    (tmp_path / "gate").touch()
    heard = [runner.hear() for _ in range(4)]
    assert heard == ["returned text: slow", "dropped", "errors: in c\n", "returned text: c"]
    assert began(tmp_path) == ["c", "slow"]


def test_a_stop_runs_the_finally_of_an_async_function(start, tmp_path):
    save(tmp_path, "script.py", STEPS)
    runner = start(mode="function", function="wait")
    runner.send(message())
    wait_until((tmp_path / "began").exists, "the function's start")
    runner.process.send_signal(signal.SIGINT)
    assert runner.hear() == "errors: tidied\n"
    assert runner.end()[0] == -signal.SIGINT


@pytest.mark.parametrize("version", ["oldest", "newest"])
def test_a_function_on_the_oldest_and_newest_python(start, tmp_path, version):
    source = """
        async def f(day, body: bytes, rate=2):
            return [day.year, repr(rate), len(body)]
    """
    save(tmp_path, "script.py", source)
    python = tool(f"python-{version}/bin/python")
    runner = start(python=python, mode="function", function="f", params="day:date,rate:number")
    for rate, seen in (None, "2"), (3, "3.0"):
        params = json.dumps({"day": "2026-03-02", "rate": rate}).encode()
        runner.send(message(params=params, data=b"\xff" * 200_000))
        assert runner.hear() == f'returned json: [2026,"{seen}",200000]'
