"""Servers on loopback that echo badly, or pass traffic to a real echo server badly."""

import select
import socket
import threading
from contextlib import suppress

import pytest
from server_process import reset


class Relays:
    """Each method starts one and returns its port."""

    def __init__(self):
        self._sockets = []

    def _start(self, work, *arguments):
        def run():
            with suppress(OSError, ValueError):  # Its socket was closed.
                work(*arguments)

        threading.Thread(target=run, daemon=True).start()

    def silent(self):
        """The system accepts connections, and nothing reads them."""
        self._sockets.append(socket.create_server(("127.0.0.1", 0)))
        return self._sockets[-1].getsockname()[1]

    def closed(self):
        """Bound, so that no other test takes it, and not listening."""
        self._sockets.append(socket.socket())
        self._sockets[-1].bind(("127.0.0.1", 0))
        return self._sockets[-1].getsockname()[1]

    def server(self, serve):
        """Calls serve(connection) for each client."""
        port = self.silent()

        def accept(listening):
            while True:
                connection = listening.accept()[0]
                self._sockets.append(connection)
                self._start(serve, connection)

        self._start(accept, self._sockets[-1])
        return port

    def tcp(self, target, change=lambda data: data, idle=None, on_idle=reset):
        """Changes what comes back. After `idle` seconds of silence, it passes on nothing more."""

        def serve(client):
            with socket.create_connection(("127.0.0.1", target)) as upstream:
                self._start(forward, client, upstream)
                while select.select([upstream], [], [], idle)[0]:
                    if not (data := upstream.recv(1 << 16)):
                        return client.close()
                    client.sendall(change(data))
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RD)  # Ends forward(), which holds it open.
                on_idle(client)

        def forward(client, upstream):
            while data := client.recv(1 << 16):
                upstream.sendall(data)

        return self.server(serve)

    def udp(self, target, change):
        """change(number, echo) gives the datagrams to send back."""
        near, far = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        self._sockets += [near, far]
        near.bind(("127.0.0.1", 0))
        far.connect(("127.0.0.1", target))

        def relay():
            for number in range(1 << 30):
                data, client = near.recvfrom(1 << 16)
                if not client:
                    return  # It was shut down.
                far.send(data)
                for datagram in change(number, far.recv(1 << 16)):
                    near.sendto(datagram, client)

        self._start(relay)
        return near.getsockname()[1]

    def close(self):
        for one in self._sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()


@pytest.fixture
def relays():
    started = Relays()
    yield started
    started.close()
