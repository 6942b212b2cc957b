"""A fresh Python job against the same job run cold."""

import json
import os

import console_scripts
import pytest
import python_cases as cases
from calling import request, with_api
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from scripts import FRESH, call, job_stats, python, save
from serving import tidepool, wait_until

pytest_plugins = ["wine"]

INPUT = "first\r\n王小明\nlast".encode()


def serve_pair(serve, job):
    server = serve({"jobs": {"cold": job, "fresh": {**job, **FRESH}}})
    return server, server.connect()


@pytest.mark.not_sanitized("tests the runner")
def test_ordinary_scripts_do_the_same(serve, platform):  # noqa: F811
    job = {
        "command": [python(platform), "script.py", "{who}", 'a "b" c\\'],
        "params": {"who": {}},
        "env": {"FROM_CONFIG": "1"},
    }
    server, client = serve_pair(serve, job)
    for name, source in cases.BESIDE.items():
        save(server.folder, name, source)
    scripts = {"survey": cases.SURVEY, **cases.EVERYWHERE, **cases.LAST_EVERYWHERE}
    scripts["noisy import"] = "import this\nprint('after')"
    if platform == "linux":
        scripts |= cases.ON_LINUX | cases.LAST_ON_LINUX
    for name, source in scripts.items():
        save(server.folder, "script.py", source)
        assert call(client, "fresh", INPUT, who="王") == call(client, "cold", INPUT, who="王"), name


@linux_only
@pytest.mark.not_sanitized("tests the runner")
@pytest.mark.parametrize("package", console_scripts.SCRIPTS)
def test_a_console_script_does_the_same_for_one_input_another_and_the_first(serve, package):
    command, (a, b) = console_scripts.SCRIPTS[package]
    program = "/usr/bin/" + command.split()[0]
    assert os.path.exists(program), f"{package} is not installed; run ./dev setup"
    server, client = serve_pair(serve, {"command": [python(), *f"/usr/bin/{command}".split()]})
    for name, text in console_scripts.BESIDE.items():
        save(server.folder, name, text)
    cold = {data: call(client, "cold", data) for data in (a, b)}
    assert cold[a] != cold[b], "the program did not read its input"
    assert [call(client, "fresh", data) for data in (a, b, a)] == [cold[a], cold[b], cold[a]]


def test_a_spare_preloads_but_does_not_start_the_script(serve, platform, tmp_path):  # noqa: F811
    save(tmp_path, "model.py", "import os\nVALUE = 1\nopen(f'loaded-{os.getpid()}', 'w').close()")
    script = """
        import sys
        open("started", "w").close()
        was_loaded = "model" in sys.modules
        import model
        model.VALUE *= 10
        print(was_loaded, model.VALUE, end="")
    """
    save(tmp_path, "script.py", script)
    job = {"command": [python(platform), "../script.py"], "preload": ["model"], **FRESH}
    server = serve({"jobs": {"job": job}})
    wait_until(lambda: any(server.folder.glob("loaded-*")), "a spare to load the model")
    assert not (server.folder / "started").exists()
    client = server.connect()
    assert [call(client, "job") for _ in range(2)] == [b"True 10"] * 2
    save(tmp_path, "model.py", "VALUE = 2")
    assert call(client, "job") == b"True 20"
    save(tmp_path, "model.py", "raise ValueError('no weights')")
    assert "ValueError: no weights" in call(client, "job")
    # A spare that loaded the old model may be ready late, which clears the error for a while.
    error = wait_until(lambda: job_stats(server, "job")["start_error"], "the error")
    assert error.endswith("model failed with ValueError")


@pytest.mark.parametrize("form", ["-m app", "app"])
def test_a_package_and_a_folder_run_in_every_mode(serve, platform, form):  # noqa: F811
    job = {"command": [python(platform), *form.split(), "x"]}
    more = {"warm": "python", "warm_min": 0}
    server = serve({"jobs": {"cold": job, "warm": job | more, "fresh": job | more | FRESH}})
    save(server.folder, "app/__main__.py", "import sys; print(sys.argv, sys.path[0], __file__)")
    client = server.connect()
    cold = call(client, "cold")
    assert b"__main__.py" in cold
    assert [call(client, job) for job in ("fresh", "warm", "warm")] == [cold] * 3


@linux_only
@pytest.mark.parametrize("mode", [FRESH, {"warm": "python"}], ids=["fresh", "warm"])
def test_an_installed_preload_is_kept_until_it_is_replaced(serve, tmp_path, mode):
    save(tmp_path, "site-packages/model/__init__.py", "VALUE = 1")
    save(tmp_path, "script.py", "print(__import__('model').VALUE, end='')")
    env = {"PYTHONPATH": str(tmp_path / "site-packages")}
    job = {"command": [python(), "../script.py"], "preload": ["model"], "env": env, **mode}
    client = serve({"jobs": {"job": job}}).connect()
    assert call(client, "job") == b"1"
    save(tmp_path, "draft.py", "VALUE = 22").replace(tmp_path / "site-packages/model/__init__.py")
    assert call(client, "job") == b"22"


@linux_only
@pytest.mark.not_sanitized("a sanitizer is slow to pass on so much")
@pytest.mark.parametrize("mode", [FRESH, {"warm": "python"}], ids=["fresh", "warm"])
def test_an_input_may_be_larger_than_max_memory_bytes(serve, tmp_path, mode):
    script = """
        import sys
        print(sum(map(len, iter(lambda: sys.stdin.buffer.read(65536), b""))), end="")
    """
    save(tmp_path, "script.py", script)
    size = 96 << 20
    limits = {"max_input_bytes": size, "max_memory_bytes": size // 2}
    server = serve(
        with_api({"jobs": {"job": {"command": [python(), "../script.py"], **limits, **mode}}})
    )
    assert request(server, "POST", "/jobs/job", bytes(size)).body == b"%d" % size


def test_check_tells_a_warm_job_how_to_choose_unless_it_has_chosen(tmp_path):
    warm = {"command": [python(), str(save(tmp_path, "script.py", ""))], "warm": "python"}
    jobs = {"silent": warm, "fresh": warm | FRESH, "reused": warm | {"max_runs": 0}}
    done = tidepool("check", "--config", save(tmp_path, "config.json", json.dumps({"jobs": jobs})))
    (advice,) = [line for line in done.stderr.decode().splitlines() if "max_runs" in line]
    assert done.returncode == 0 and "jobs.silent" in advice and "state of its libraries" in advice
