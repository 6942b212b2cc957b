"""Drives the Python runner over its channel, as the server does, to put it in exact situations."""

import os
import socket
import subprocess

from serving import PATIENCE, ROOT

RUNNERS = ROOT / "service/jobs/runners"


def runner_text():
    parts = {file.stem: file.read_text() for file in (RUNNERS / "tidepool_runner").glob("*.py")}
    text = (RUNNERS / "python_runner.py").read_text()
    return text.replace("{}  # The build puts the parts here.", repr(parts)).encode()


def message(arguments=(), variables=(), data=b"", params=b"", folder=b"", file=b""):
    lists = [
        b"".join(os.fsencode(one) + b"\0" for one in words) for words in (arguments, variables)
    ]
    sizes = tuple(map(len, (*lists, data, params, folder, file)))
    return b"run %d %d %d %d %d %d\n" % sizes + b"".join((*lists, params, folder, file, data))


class Runner:
    def __init__(self, python, folder, script="", env=None, **settings):
        text = runner_text()
        variables = {f"TIDEPOOL_RUNNER_{name.upper()}": value for name, value in settings.items()}
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE)
        with theirs:
            self.process = subprocess.Popen(
                [python, "-c", f"import sys;exec(sys.stdin.buffer.read({len(text)}))"],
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
        self.send(text)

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
        return f"{' '.join(words)}: {data.decode()}"

    def written(self):
        """Standard output and standard error so far. Neither may outgrow its pipe meanwhile."""
        for stream in self.streams:
            self.streams[stream] += stream.read() or b""
        return list(self.streams.values())

    def end(self):
        return self.process.wait(PATIENCE), *self.written()
