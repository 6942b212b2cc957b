"""A Python function as a job."""

import json

import pytest
from calling import request, with_api
from examples import blocks, configs, replay
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from scripts import call, job_stats, python, save
from serving import TIDEPOOL

pytest_plugins = ["wine"]

MODEL = """
    import asyncio, os, pathlib, subprocess, sys
    import weights
    print("loading")
    calls = []

    def predict(age, day, tags, Rate=0.5, loud=False, *, note):
        calls.append(1)
        seen = repr((age, day, tags, Rate, loud, note))
        return {"seen": seen, "calls": len(calls), "by": os.environ["TIDEPOOL_PARAM_AGE"]}

    def shout(body):
        return body.upper()

    def reverse(body: bytes):
        return body[::-1]

    async def later():
        calls.append(asyncio.get_running_loop())
        return await asyncio.sleep(0, len(set(calls)))

    def act(body):
        print("about to", body)
        if body == "child":
            subprocess.run([sys.executable, "-c", "print('from a child')"])
        return {"set": {1}, "nan": float("nan"), "weight": weights.VALUE}[body]

    def end(body):
        return {"exit": sys.exit, "crash": os._exit}.get(body, lambda _: os.getpid())(3)

    if __name__ == "__main__":
        sys.exit("not for a function")
"""


@pytest.fixture
def serve_function(serve, platform, tmp_path):  # noqa: F811
    save(tmp_path, "model.py", MODEL)
    save(tmp_path, "weights.py", "VALUE = 1")

    def start(name, **settings):
        job = {"command": [python(platform), "../model.py"], "function": name, **settings}
        server = serve(with_api({"jobs": {"job": {"max_concurrent": 1, **job}}}))
        return server, server.connect()

    return start


@linux_only
def test_the_manuals_example(serve, tmp_path):
    config = configs("functions.md")[0]
    script = save(tmp_path, "price.py", blocks("functions.md", "python")[0])
    config["jobs"]["quote"]["command"] = [python(), str(script)]
    replay(blocks("functions.md", "console")[0], TIDEPOOL, serve(config))


def test_params_are_keyword_arguments_and_the_file_is_loaded_once(serve_function):
    params = {
        "age": {"type": "integer"},
        "day": {"type": "date"},
        "tags": {"list": True},
        "rate": {"type": "number", "required": False},
        "loud": {"type": "flag", "required": False},
        "note": {"required": False},
    }
    server, _ = serve_function("predict", params=params)
    first = request(server, "POST", "/jobs/job?age=7&day=2026-03-02&tags=a&tags=%E7%8E%8B&rate=2")
    assert first.headers.get_content_type() == "application/json"
    seen = "(7, datetime.date(2026, 3, 2), ['a', '王'], 2.0, False, None)"
    assert json.loads(first.body) == {"seen": seen, "calls": 1, "by": "7"}
    second = request(server, "POST", "/jobs/job?age=8&day=2026-03-02&tags=b&loud=true&note=n")
    seen = "(8, datetime.date(2026, 3, 2), ['b'], 0.5, True, 'n')"
    assert json.loads(second.body) == {"seen": seen, "calls": 2, "by": "8"}


def test_body_is_text_unless_it_is_annotated_as_bytes(serve_function):
    _, client = serve_function("shout")
    assert call(client, "job", "é\r\n".encode()) == "É\r\n".encode()
    assert "the input is not UTF-8 at byte 1" in call(client, "job", b"a\xff")
    data = bytes(range(256)) * 3000
    assert call(serve_function("reverse")[1], "job", data) == data[::-1]


def test_an_async_function_has_one_loop_for_all_its_runs(serve_function):
    _, client = serve_function("later")
    assert [call(client, "job") for _ in range(2)] == [b"1", b"1"]


def test_a_failure_is_explained_and_keeps_the_process(serve_function):
    server, client = serve_function("act")
    failure = call(client, "job", b"child")
    assert failure.startswith("ERR failed exit code 1: KeyError: 'child'")
    assert "about to child" in failure and "from a child" in failure and "in act" in failure
    assert "loading" not in failure and "<tidepool" not in failure
    for result in b"set", b"nan":
        assert "the function's result cannot be sent as text or JSON" in call(client, "job", result)
    assert call(client, "job", b"weight") == b"1"
    assert job_stats(server, "job")["processes_started"] == 1


def test_an_exit_ends_the_run_and_a_crash_the_process(serve_function):
    server, client = serve_function("end")
    first = call(client, "job")
    assert call(client, "job", b"exit") == "ERR failed exit code 3"
    assert call(client, "job") == first
    assert call(client, "job", b"crash") == "ERR failed exit code 3"
    assert call(client, "job").isdigit()
    assert job_stats(server, "job")["processes_started"] == 2


def test_an_edit_applies_to_the_next_call(serve_function, tmp_path):
    _, client = serve_function("act")
    for value in "123":
        save(tmp_path, "weights.py", f"VALUE = {value}")
        assert call(client, "job", b"weight") == value.encode()
    save(tmp_path, "model.py", "def act(body): return 'new'")
    assert call(client, "job") == b"new"


@linux_only
@pytest.mark.parametrize(
    "name, params, why",
    [
        ("missing", {}, "model.py has no function missing"),
        ("predict", {"age": {"default": "1"}}, "the argument day "),
        ("shout", {"size": {"default": "1"}}, "shout() has no argument for the param size"),
    ],
)
def test_a_function_that_does_not_fit_its_job_says_why(serve_function, name, params, why):
    server, client = serve_function(name, params=params)
    assert why in call(client, "job")
    assert why in job_stats(server, "job")["start_error"]
