"""What tidepool.exe is made of, and how it behaves in a console."""

import os
import re
import signal
import subprocess
import termios

import pytest
from serving import PATIENCE, wait_until

pytest_plugins = ["wine"]

SHIPPED_WITH_WINDOWS = {
    *("advapi32.dll", "bcrypt.dll", "kernel32.dll", "msvcrt.dll", "mswsock.dll", "shell32.dll"),
    *("crypt32.dll", "iphlpapi.dll", "winmm.dll", "user32.dll", "ws2_32.dll"),
    "api-ms-win-core-synch-l1-2-0.dll",
}


def binutils(tool, *arguments):
    return subprocess.check_output([f"x86_64-w64-mingw32-{tool}", *arguments], text=True)


@pytest.fixture
def resources(wine):
    return binutils("windres", "-O", "rc", "-i", wine.command[1])


def test_it_imports_only_what_windows_ships(wine):
    headers = binutils("objdump", "-p", wine.command[1])
    imports = {name.lower() for name in re.findall(r"DLL Name: (\S+)", headers)}
    assert "kernel32.dll" in imports and imports <= SHIPPED_WITH_WINDOWS
    assert "DYNAMIC_BASE" in headers and "NX_COMPAT" in headers


def test_the_version_resource_agrees_with_the_program(wine, resources):
    version = wine.host(*wine.command, "--version").stdout.split()[1]
    assert f'"FileVersion", "{version}"' in resources
    assert f"FILEVERSION {version.replace('.', ', ')}, 0" in resources


def test_the_manifest_asks_for_no_elevation(wine, resources):
    assert "RT_MANIFEST" in resources
    assert b'level="asInvoker"' in wine.command[1].read_bytes()


def test_every_event_has_a_message(resources):
    assert re.findall(r"MessageId = 0x(\w+)\s+%1", resources) == ["1", "2", "3", "4"]


def test_without_arguments_it_explains_itself(wine):
    result = wine.host(*wine.command)
    assert result.returncode == 2
    assert "tidepool install" in result.stdout and "Press Enter" not in result.stdout


def test_the_service_managers_command_is_refused_in_a_console(wine):
    result = wine.host(*wine.command, "service")
    assert result.returncode == 2 and "try start or run" in result.stderr


@pytest.mark.parametrize("name", ["..", r"a\b", 'a"b', "a" * 81])
def test_a_name_that_could_not_be_a_folder_is_refused(wine, name):
    result = wine.host(*wine.command, "install", "--name", name)
    assert result.returncode == 2 and "cannot name a service" in result.stderr


def test_a_console_run_serves_until_ctrl_c(wine, serve):
    server = serve(command=wine.command, env=wine.env)
    sent = wine.host(*wine.command, "send", "--to", server.address(), "ECHO", "héllo", "世界")
    assert (sent.returncode, sent.stdout) == (0, "héllo 世界\n")
    server.signal(signal.SIGINT)
    assert server.wait() == 0
    assert server.log().endswith("[info] stopped\n")


def test_in_a_console_of_its_own_it_waits_to_be_read(wine, spawn):
    keyboard, terminal = os.openpty()
    with open(keyboard, "r+b", buffering=0) as window:
        process = spawn(wine.command, stdin=terminal, stdout=subprocess.PIPE, env=wine.env)
        os.close(terminal)
        shown = b""
        while b"Press Enter" not in shown:
            shown += (more := process.stdout.read1())
            assert more, shown
        assert process.poll() is None
        # Until Wine's console reads the terminal raw, Enter would reach it as a line feed.
        wait_until(lambda: not termios.tcgetattr(window)[0] & termios.ICRNL, "the console to read")
        window.write(b"\r")
        assert process.wait(PATIENCE) == 2
