"""A fresh Python job against the same job run cold."""

import os

import console_scripts
import pytest
import python_cases as cases
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from scripts import call, job_stats, python, save
from serving import wait_until

pytest_plugins = ["wine"]

INPUT = "first\r\n王小明\nlast".encode()
FRESH = {"warm": "python", "max_runs": 1}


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


def test_a_spare_loads_its_preload_but_does_not_start_the_script(
    serve, platform, tmp_path
):  # noqa: F811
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
    assert job_stats(server, "job")["start_error"].endswith("model failed with ValueError")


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


@pytest.mark.parametrize("mode", [{}, FRESH, {"warm": "python"}, {"function": "main"}], ids=str)
def test_a_stop_runs_finally(serve, platform, tmp_path, mode):  # noqa: F811
    script = """
        import time
        def main():
            try:
                open("began", "w").close()
                while True:
                    time.sleep(0.05)
            finally:
                open("tidied", "w").close()
        if __name__ == "__main__":
            main()
    """
    save(tmp_path, "script.py", script)
    job = {"command": [python(platform), "../script.py"], "grace_ms": 30_000, **mode}
    server = serve({"jobs": {"job": job}})
    client = server.connect()
    client.send("RUN job")
    wait_until((server.folder / "began").exists, "the script's start")
    client.reset()
    wait_until((server.folder / "tidied").exists, "the script to tidy up")
