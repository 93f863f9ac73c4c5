"""A company network on loopback: a proxy that opens TLS with its own authority, and an index behind it."""

import contextlib
import re
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import trustme

# Only the proxy is ever told these names, and it looks neither up.
INDEX, MODEL = "index.invalid", "model.invalid"


class Proxy(ThreadingHTTPServer):
    def __init__(self, authority_file, model_url):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(authority_file)
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(INDEX, MODEL).configure_cert(self.tls)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.model_port = urlsplit(model_url).port
        self.wheels = []
        self.installers = set()
        """The programs that have asked the index for something."""
        self.env = {
            "DEEPSEEK_BASE_URL": f"https://{MODEL}",
            **dict.fromkeys(["SSL_CERT_FILE", "PIP_CERT"], str(authority_file)),
            **dict.fromkeys(["PIP_INDEX_URL", "UV_DEFAULT_INDEX"], f"https://{INDEX}/simple"),
            "PIP_NO_INDEX": "0",
            "PIP_FIND_LINKS": "",
            "UV_PYTHON_DOWNLOADS": "never",
        }


@contextlib.contextmanager
def company_proxy(authority_file, model_url):
    with Proxy(authority_file, model_url) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Quiet(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass


class _Tunnel(_Quiet):
    def do_CONNECT(self):
        self.close_connection = True
        if self.path not in (f"{INDEX}:443", f"{MODEL}:443"):
            return self.send_error(403)
        self.send_response(200)
        self.end_headers()
        with contextlib.suppress(OSError), self.server.tls.wrap_socket(self.connection, True) as inside:
            if self.path.startswith(INDEX):
                _Index(inside, self.client_address, self.server)
            else:
                with socket.create_connection(("127.0.0.1", self.server.model_port)) as model:
                    _relay(inside, model)
        return None


def _relay(near, far):
    other = {near: far, far: near}
    while True:
        for source in select.select(list(other), [], [])[0]:
            if not (data := source.recv(65536)):
                return
            other[source].sendall(data)


class _Index(_Quiet):
    def do_HEAD(self):
        self.server.installers.add(self.headers["User-Agent"].partition("/")[0])
        _, kind, name, *_ = self.path.split("/")
        if kind == "simple":
            found = [each for each in self.server.wheels if _project(each) == name]
            body = "".join(f'<a href="/files/{each.name}">{each.name}</a>' for each in found).encode()
        else:
            body = b"".join(each.read_bytes() for each in self.server.wheels if each.name == name)
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html" if kind == "simple" else "application/zip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


def _project(wheel):
    return re.sub(r"[_.]", "-", wheel.name.partition("-")[0].lower())
