"""What the real control plane cannot give, on loopback: faults between specc and the server, and a kubelet's logs."""

import json
import re
import ssl
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.control_plane import LOOPBACK

NO_RUNTIME = (
    'admission webhook "validator.trainjob.trainer.kubeflow.org" denied the request: spec.runtimeRef: '
    'trainingruntimes.trainer.kubeflow.org "x" not found: specified trainingRuntime must be created before the '
    "TrainJob is created"
)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = True
        with suppress(OSError, HTTPException):
            self.server.answer(self)

    do_PATCH = do_POST = do_DELETE = do_GET

    def stream(self, code, chunks, ends=True, **headers):
        self.send_response(code)
        for name, value in ({"Transfer-Encoding": "chunked", "Connection": "close"} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n" if ends else b"")

    def log_message(self, *arguments):
        pass


def status(code, message="injected", **headers):
    body = json.dumps({"kind": "Status", "code": code, "message": message}).encode()
    return lambda handler: handler.stream(code, [body], **headers)


def hang_up(handler):
    """Closes the connection without a word."""


@contextmanager
def serving(answer, tls=None):
    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.answer = answer
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class Proxy:
    """Passes each call on to the API server as its admin, but for those that a fault is set for."""

    def __init__(self, kubeconfig):
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self._address, self._token = urlsplit(cluster["server"]).netloc, config["users"][0]["user"]["token"]
        self._tls = ssl.create_default_context(cafile=cluster["certificate-authority"])
        self.faults = []
        self.calls = []

    def inject(self, pattern, *answers):
        """Each answer is used once, for a call whose method and URL match."""
        self.faults += [(pattern, answer) for answer in answers]

    def count(self, pattern):
        return sum(bool(re.search(pattern, call)) for call in self.calls)

    def answer(self, handler):
        self.calls.append(call := f"{handler.command} {handler.path}")
        if fault := next((fault for fault in self.faults if re.search(fault[0], call)), None):
            self.faults.remove(fault)
            return fault[1](handler)
        return self.forward(handler)

    def forward(self, handler):
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": handler.headers.get("Content-Type", "")}
        with closing(HTTPSConnection(self._address, context=self._tls, timeout=60)) as upstream:
            upstream.request(handler.command, handler.path, handler.body or None, headers)
            response = upstream.getresponse()
            handler.stream(response.status, iter(response.read1, b""))


class Kubelet:
    """Answers the API server's requests for logs. `scripts[pod]` are the answers to successive requests."""

    def __init__(self):
        self.scripts = {}
        self.calls = []

    def answer(self, handler):
        address = urlsplit(handler.path)
        *_, pod, container = address.path.split("/")
        self.calls.append({"pod": pod, "container": container, **dict(parse_qsl(address.query))})
        script = self.scripts[pod]
        text = script.pop(0) if len(script) > 1 else script[0]
        handler.stream(200, filter(None, [text]))
