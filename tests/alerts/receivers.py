"""A webhook's receiver and a mail server, on loopback."""

import email
import email.policy
import json
import ssl
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

SECRET_PATH = "/services/T0/B0/pelican-walnut"


class _Running:
    daemon_threads = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Posted(NamedTuple):
    path: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(_Running, ThreadingHTTPServer):
    """It gives the `answers` in turn, and then 200. Each is a status, one with headers, or a function."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Webhook)
        self.url = f"http://127.0.0.1:{self.server_port}{SECRET_PATH}"
        self.posted, self.answers = [], []

    @property
    def events(self):
        return [one.json["type"].removeprefix("regression.") for one in self.posted]

    @property
    def ids(self):
        return [one.headers["webhook-id"] for one in self.posted]

    def use_tls(self, host, folder):
        """Gives the file that a client has to trust."""
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        name = x509.Name.from_rfc4514_string("CN=Receiver")
        builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        (folder / "receiver.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM))
        (folder / "receiver.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "receiver.pem", folder / "receiver.key")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        return folder / "receiver.pem"


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.posted.append(Posted(self.path, self.headers, body))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        with suppress(OSError):
            if callable(answer):
                answer(self.wfile)
                return
            status, headers = answer if isinstance(answer, tuple) else (answer, {})
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(f"You called {self.path}".encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


def endless_headers(out):
    out.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    while True:
        out.write(b"a")
        time.sleep(0.02)


def endless_body(out):
    out.write(b"HTTP/1.1 200 OK\r\n\r\n")
    while True:
        out.write(b"a" * 2**16)


class MailServer(_Running, ThreadingTCPServer):
    """`replies` replaces its answer to a command."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Smtp)
        self.mails, self.commands, self.replies = [], [], {}


class _Smtp(StreamRequestHandler):
    def handle(self):
        self._say("220 ready")
        for line in self.rfile:
            self.server.commands.append(command := line.decode().strip())
            if (verb := command[:4].upper()) == "DATA":
                self._say("354 go on")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(data, policy=email.policy.default))
            self._say(self.server.replies.get(verb, "221 bye" if verb == "QUIT" else "250 ok"))

    def _say(self, reply):
        self.wfile.write(f"{reply}\r\n".encode())
