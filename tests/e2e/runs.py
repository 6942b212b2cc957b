"""Starts runs and looks at them, for tests."""

from probes import framed
from serving import wait_until


def start(server, request):
    reply = server.ask(f"START {request}")
    assert reply.startswith("OK "), reply
    return reply[3:]


def start_with(server, job, content):
    with server.connect() as client:
        client.write(framed(b"START %s %s" % (job.encode(), content)))
        return client.line()


def ask_json(server, request):
    with server.connect() as client:
        return client.ask_json(request)


def status(server, run):
    return ask_json(server, f"STATUS {run}")


def ids(server, choice=""):
    return [run["id"] for run in ask_json(server, f"RUNS {choice}")]


def data(server, request):
    with server.connect() as client:
        client.send(request)
        return client.data()


def wait_for_state(server, run, state):
    wait_until(lambda: status(server, run)["state"] == state, f"the run to be {state}")


def stored_at(folder, config, **runs):
    """The config with its store in that folder, so that the next server finds it."""
    return config | {"runs": {"path": str(folder / "store/runs.db"), **runs}}
