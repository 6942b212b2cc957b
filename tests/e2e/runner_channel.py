"""Drives a runner over its channel, as the server does, to put it in exact situations."""

import os
import socket
import subprocess

from serving import PATIENCE, ROOT

RUNNERS = ROOT / "service/jobs/runners"
PARTS = "{}  # The build puts the parts here."


def python_start():
    """The options that make Python read the runner from the channel, and the runner."""
    parts = {file.stem: file.read_text() for file in (RUNNERS / "tidepool_runner").glob("*.py")}
    text = (RUNNERS / "python_runner.py").read_text().replace(PARTS, repr(parts))
    return ["-c", f"import sys;exec(sys.stdin.buffer.read({len(text)}))"], text


def powershell_start():
    parts = [f"{file.stem} = {{\n{file.read_text()}}}\n" for file in RUNNERS.glob("powershell/*")]
    text = (RUNNERS / "powershell_runner.ps1").read_text().replace(PARTS, f"{{{''.join(parts)}}}")
    read = f"$c=[char[]]::new({len(text)});$null=[Console]::In.ReadBlock($c,0,{len(text)})"
    return ["-NoProfile", "-Command", f"{read};& ([scriptblock]::Create(-join $c))"], text


def message(arguments=(), variables=(), data=b"", params=b"", folder=b"", file=b""):
    lists = [
        b"".join(os.fsencode(one) + b"\0" for one in words) for words in (arguments, variables)
    ]
    sizes = tuple(map(len, (*lists, data, params, folder, file)))
    return b"run %d %d %d %d %d %d\n" % sizes + b"".join((*lists, params, folder, file, data))


class Runner:
    def __init__(self, program, folder, script="", env=None, **settings):
        options, text = powershell_start() if script.endswith(".ps1") else python_start()
        variables = {f"TIDEPOOL_RUNNER_{name.upper()}": value for name, value in settings.items()}
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE)
        with theirs:
            self.process = subprocess.Popen(
                [program, *options],
                cwd=folder,
                env={
                    **(env or os.environ),
                    "PWD": str(folder),
                    "TIDEPOOL_SCRIPT": script,
                    **variables,
                },
                stdin=theirs,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        self.reader = self.socket.makefile("rb", buffering=0)
        self.streams = {self.process.stdout: b"", self.process.stderr: b""}
        for stream in self.streams:
            os.set_blocking(stream.fileno(), False)
        self.runs, self.said = 0, ""
        self.send(text.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        for one in self.reader, self.socket, *self.streams:
            one.close()

    def send(self, data):
        self.socket.sendall(data)

    def hear(self):
        """A line, with the bytes that belong to it after a colon. Empty once it has exited."""
        words = self.reader.readline().decode().split()
        if words[:1] not in (["returned"], ["errors"]):
            return " ".join(words)
        size, data = int(words.pop(1)), b""
        while len(data) < size:
            data += self.reader.read(size - len(data))
        return f"{' '.join(words[:2])}: {data.decode()}"

    def written(self):
        """Standard output and standard error so far. Neither may outgrow its pipe meanwhile."""
        for stream in self.streams:
            self.streams[stream] += stream.read() or b""
        return list(self.streams.values())

    def end(self):
        return self.process.wait(PATIENCE), *self.written()
