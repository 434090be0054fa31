"""Loopback servers of our own: an HTTP store that can misbehave, and stand-ins written from documentation."""

import json
import socket
import ssl
import struct
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    target: str
    path: str
    query: dict
    headers: object
    body: bytes
    time: float


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        owner = self.server.owner
        fault = owner.faults.pop(0) if owner.faults else owner.lasting_fault
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length // 2 if fault == "reset" else length)
        while self.headers["Transfer-Encoding"] == "chunked" and (length := int(self.rfile.readline(), 16)):
            body += self.rfile.read(length + 2)[:-2]
        parts = urlsplit(self.path)
        request = Request(
            self.command,
            self.path,
            unquote(parts.path),
            dict(parse_qsl(parts.query)),
            self.headers,
            body,
            time.monotonic(),
        )
        owner.requests.append(request)
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif len(body) < length:
            # The sender died part of the way through, and a real store keeps nothing of that.
            self.close_connection = True
        elif fault == "silence":
            owner.stopped.wait()
        elif fault == "lost reply":
            owner.answer(request)
        else:
            self.reply(*(fault or owner.answer(request)))

    def reply(self, status, body=b"", headers=None):
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = serve


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, address):
        """Clients here are killed in mid-request on purpose."""


def self_signed(directory):
    """A server's TLS context, whose certificate is left in ca.pem."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=directory, capture_output=True, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(directory / "ca.pem", directory / "key.pem")
    return tls


class HttpStore:
    """Each of `faults` replaces one answer: "reset", "silence", "lost reply", or (status, body, headers).

    Its port refuses connections until start().
    """

    def __init__(self, tls=None):
        self.objects, self.requests, self.faults, self.lasting_fault = {}, [], [], None
        self.stopped = threading.Event()
        self.server = _Server(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server.owner = self
        self.server.server_bind()
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.thread = threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True)

    def start(self):
        self.server.server_activate()
        self.thread.start()
        return self

    def close(self):
        self.stopped.set()
        if self.thread.is_alive():
            self.server.shutdown()
        self.server.server_close()

    def create(self, name, body, must_be_new):
        if must_be_new and name in self.objects:
            return (412,)
        self.objects[name] = body
        return (200,)

    def answer(self, request):
        if request.method == "GET":
            return (200, self.objects[request.path]) if request.path in self.objects else (404,)
        return self.create(request.path, request.body, request.headers["If-None-Match"] == "*")

    def stored(self, partial=False):
        return [
            data
            for name, data in list(self.objects.items())
            if name.endswith(".tar.gz") and name.endswith(".partial.tar.gz") == partial
        ]


class CloudStorage(HttpStore):
    """The JSON API for one bucket named "bucket", and the metadata server's token."""

    TOKEN = "ya29.SECRET" + "x" * 3000

    def answer(self, request):
        if request.path == "/computeMetadata/v1/instance/service-accounts/default/token":
            is_proper = request.headers["Metadata-Flavor"] == "Google"
            return (
                (200, {"access_token": self.TOKEN, "expires_in": 3599, "token_type": "Bearer"}) if is_proper else (403,)
            )
        if request.path == "/computeMetadata/v1/instance/service-accounts/default/email":
            return 200, b"machine@project.test"
        if request.headers["Authorization"] != f"Bearer {self.TOKEN}":
            return (401,)
        if (request.method, request.path, request.query.get("uploadType")) == (
            "POST",
            "/upload/storage/v1/b/bucket/o",
            "media",
        ):
            is_proper = (
                request.headers["Content-Type"] == "application/gzip" and "Content-Encoding" not in request.headers
            )
            return (
                self.create(request.query["name"], request.body, request.query.get("ifGenerationMatch") == "0")
                if is_proper
                else (400,)
            )
        if request.path == "/storage/v1/b/bucket/o":
            after = request.query.get("pageToken", "").removeprefix("a+/=")
            names = sorted(
                name for name in self.objects if name.startswith(request.query.get("prefix", "")) and name > after
            )
            return 200, {
                "items": [{"name": name} for name in names[:1000]],
                **({"nextPageToken": "a+/=" + names[999]} if names[1000:] else {}),
            }
        quoted = urlsplit(request.target).path.removeprefix("/storage/v1/b/bucket/o/")
        is_known = "/" not in quoted and unquote(quoted) in self.objects and request.query.get("alt") == "media"
        return (200, self.objects[unquote(quoted)]) if is_known else (404,)


class AwsCredentials(HttpStore):
    """STS's AssumeRoleWithWebIdentity, the container endpoint and IMDSv2, each handing out `keys`."""

    PROOF = "SECRET+proof/" + "y" * 5000
    ROLE = "arn:aws:iam::123456789012:role/worker"

    def __init__(self, keys):
        super().__init__()
        self.keys = keys

    def answer(self, request):
        keys, roles = self.keys, "/latest/meta-data/iam/security-credentials/"
        document = {
            "AccessKeyId": keys["AccessKeyId"],
            "SecretAccessKey": keys["SecretAccessKey"],
            "Token": keys["SessionToken"],
        }
        form = dict(parse_qsl(request.body.decode()))
        if (form.get("Action"), form.get("RoleArn"), form.get("WebIdentityToken")) == (
            "AssumeRoleWithWebIdentity",
            self.ROLE,
            self.PROOF,
        ):
            fields = "".join(
                f"<{name}>{keys[name]}</{name}>" for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")
            )
            result = f"<{form['Action']}Result><Credentials>{fields}</Credentials></{form['Action']}Result>"
            return 200, f"<AssumeRoleWithWebIdentityResponse>{result}</AssumeRoleWithWebIdentityResponse>".encode()
        if request.path == "/container" and request.headers["Authorization"] == self.PROOF:
            return 200, document
        if (request.method, request.path) == ("PUT", "/latest/api/token") and request.headers[
            "X-aws-ec2-metadata-token-ttl-seconds"
        ]:
            return 200, self.PROOF.encode()
        if request.headers["X-aws-ec2-metadata-token"] == self.PROOF:
            return {roles: (200, b"worker"), roles + "worker": (200, document)}.get(request.path, (404,))
        return (401,)
