"""A loopback server, and the web tools to call."""

import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trio

from tests.support.tools import Caller, make_context
from whalepod.commands.processes import Processes
from whalepod.tools.web.client import Web
from whalepod_protocol.settings import Settings


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(answer, tls=None):
    """`answer(request)` gives a status, headers and a body. Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            with contextlib.suppress(OSError):  # The client may have seen enough.
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()


@contextlib.asynccontextmanager
async def browsing(base, settings=None, *, mentioned=lambda url: True, deepseek_search=None, **options):
    """A `Caller` of the web tools, with `.processes`. The default SearXNG address is a free port."""
    trusted = options.pop("trusted", lambda: True)
    default_url = options.pop("default_url", f"http://127.0.0.1:{free_port()}")
    context = make_context(base, settings=settings or Settings(searxng_url=default_url))
    context = context._replace(turn=context.turn._replace(mentioned=mentioned))
    async with trio.open_nursery() as nursery:
        processes = Processes(context.roots.home, nursery)
        web = Web(context.roots.home, processes, deepseek_search, default_url=default_url, **options)
        caller = Caller(context._replace(web=web, trusted=trusted), "web_search", "fetch")
        caller.processes = processes
        try:
            yield caller
        finally:
            await web.aclose()
