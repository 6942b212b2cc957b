"""What admins do to a server's files, and paths as they type them."""

import socket

import pytest
from platforms import linux_only, platform, serve_on_platform  # noqa: F401
from serving import Client, free_port, listener, tidepool, wait_until

pytest_plugins = ["wine"]


def test_a_change_applies_by_itself_once_its_port_is_free(server):
    port = free_port()
    with socket.create_server(("127.0.0.1", port)):
        server.write_config({"listeners": [listener("work", port=port)]})
        server.wait_for_log("reload failed")
        assert server.ask("SLEEP 2000") == "OK 2000"  # Past the second look that every save gets.
    server.wait_for_log(f"listening for work on 127.0.0.1:{port}")
    with Client(port) as client:
        assert client.ask_json("STATS")["reload_error"] is None
    assert server.log().count("reload failed") == 1


@linux_only
def test_a_variable_in_a_path_is_warned_of(serve):
    server = serve({"log": {"path": "$LOGS/a.log"}})
    warning = "log.path: $LOGS is not expanded"
    wait_until(lambda: f"[warning] {warning}" in (server.folder / "$LOGS/a.log").read_text())
    checked = tidepool("check", "--config", server.config_file)
    assert checked.returncode == 0 and f"warning: {warning}" in checked.stderr.decode()


MANGLED = [
    ('C:\\My Data" --name reports', "backslash"),
    ("%ProgramData%\\a.json", "did not expand %ProgramData%"),
    ("'C:\\a.json'", "double quotes"),
]


@pytest.mark.parametrize("path, advice", MANGLED)
@pytest.mark.parametrize("option", ["run --config", "send PING --file", "send PING --token-file"])
def test_a_mangled_path_is_refused_with_the_fix(option, path, advice):
    result = tidepool(*option.split(), path)
    assert result.returncode == 2 and advice in result.stderr.decode()


def test_a_file_that_really_has_such_a_name_opens(tmp_path):
    (tmp_path / '$a".json').write_text("{}")
    assert tidepool("check", "--config", tmp_path / '$a".json').returncode == 0


def test_a_mangled_path_installs_nothing(new_service):
    service = new_service("mangled")
    for path, advice in MANGLED:
        result = service.attempt("install", "--config", path)
        assert result.returncode == 2 and advice in result.stderr
    assert service.registration() is None
