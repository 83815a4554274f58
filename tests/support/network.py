"""Servers on loopback that behave as a site's and upstream's do: TLS, a proxy, and FTP."""

import contextlib
import select
import socket
import ssl
import threading
import urllib.request
from urllib.parse import urlsplit

import trustme
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from support.web import Handler, Server


class TlsServer(Server):
    """Its certificate is signed by a private authority, which is written to `authority_file`."""

    def __init__(self, authority_file, handler=None, name="127.0.0.1"):
        super().__init__(handler)
        self.url = self.url.replace("http:", "https:")
        self.handshakes_to_drop = 0
        authority = trustme.CA()
        authority.cert_pem.write_to_path(authority_file, append=True)
        self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(self._context)

    def get_request(self):
        connection, address = super().get_request()
        if self.handshakes_to_drop:
            self.handshakes_to_drop -= 1
            with connection:
                connection.recv(2**16)
                connection.sendall(b"\x15\x03\x03\x00\x02\x02\x50")  # The alert "internal error".
            raise ConnectionAbortedError
        return self._context.wrap_socket(connection, server_side=True), address


class Proxy(Handler):
    """A forward proxy that tunnels TLS and fetches HTTP and FTP addresses itself, for loopback only."""

    def do_CONNECT(self):
        self.server.requests.append(f"CONNECT {self.path}")
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            with contextlib.suppress(OSError):
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

    def do_GET(self):
        self.server.requests.append(f"GET {self.path}")
        assert urlsplit(self.path).hostname == "127.0.0.1"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.path) as answer:
            self.reply(200, answer.read())


class FtpServer:
    """It serves a folder to anonymous users."""

    def __init__(self, folder):
        self.faults = []
        """What happens to the next transfers: 'reset' drops the connection, and 'cut' ends one half-way with 426."""
        faults = self.faults

        class Faulty(FTPHandler):
            authorizer = DummyAuthorizer()

            def ftp_RETR(self, file):
                if not faults:
                    return super().ftp_RETR(file)
                if faults.pop(0) == "reset":
                    return self.close()
                self.respond("150 Here it comes.")
                self.data_channel.socket.sendall(b"the first half")
                self.data_channel.close()
                return self.respond("426 Transfer aborted.")

        Faulty.authorizer.add_anonymous(str(folder))
        self._server = FTPServer(("127.0.0.1", 0), Faulty, ioloop=IOLoop())
        self.url = f"ftp://127.0.0.1:{self._server.address[1]}"
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve)

    def _serve(self):
        while not self._stop.is_set():
            self._server.ioloop.loop(timeout=0.02, blocking=False)
        self._server.close_all()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
