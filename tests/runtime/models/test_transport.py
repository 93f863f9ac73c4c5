import base64
import random
import socket
import ssl
import threading
from contextlib import aclosing

import pytest
import trio
import trio.testing
import trustme

from tests.support.deepseek import (
    HELLO,
    STREAM_HEAD,
    Heard,
    answer,
    chunks,
    client,
    event,
    raw_server,
    request,
    until,
)
from whalepod.net.errors import ConnectError
from whalepod.net.proxies import proxy_for
from whalepod.net.transport import HttpRequest, Transport
from whalepod_actors.ports.model import ModelError
from whalepod_protocol.transcript import Entry

# Only a proxy that these tests start is ever told this name, and it does not look it up.
REMOTE = "model.invalid"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority, monkeypatch, tmp_path):
    """A server's context, which the client trusts."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return serving(authority, "127.0.0.1", REMOTE)


@pytest.fixture
def set_proxy(monkeypatch):
    def set_proxy(url):
        for name in ("https_proxy", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, url)
        monkeypatch.setenv("no_proxy", "other.invalid")

    return set_proxy


def serving(authority, *names):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*names).configure_cert(context)
    return context


def tunnel_to(server):
    async def relay(source, sink):
        async for data in source:
            await sink.send_all(data)

    async def tunnel(stream):
        async with (
            await trio.open_tcp_stream("127.0.0.1", server.port) as far,
            trio.open_nursery() as nursery,
        ):
            await stream.send_all(b"HTTP/1.1 200 Connection established\r\n\r\n")
            nursery.start_soon(relay, far, stream)
            await relay(stream, far)
            nursery.cancel_scope.cancel()

    return tunnel


async def say(model, text="Hi"):
    await model.complete(request(Entry("user", text)), heard := Heard())
    return heard.all()


async def failure(model, text="Hi"):
    with pytest.raises(ModelError) as caught:
        await say(model, text)
    return caught.value


@pytest.mark.parametrize("secure", [False, True])
async def test_rounds_share_one_connection(secure, tls):
    async with raw_server(HELLO, answer(503), HELLO, tls=tls if secure else None) as server:
        async with client(server.url) as model:
            assert await say(model) == "Hello"
            await failure(model)
            assert await say(model, "long " * 100_000) == "Hello"
        await until(lambda: server.open == 0)
    assert server.connections == 1


async def test_a_connection_that_the_server_has_closed_is_not_used_again():
    async def once(stream):
        await stream.send_all(HELLO)

    async with raw_server(once) as server, client(server.url) as model:
        assert await say(model) == "Hello"
        await until(lambda: server.open == 0)
        await trio.testing.wait_all_tasks_blocked(0.02)
        assert await say(model) == "Hello"


@pytest.mark.parametrize("text", ["Hi", "long " * 100_000], ids=["short", "long"])
@pytest.mark.parametrize("secure", [False, True])
async def test_a_request_that_crosses_the_close_of_an_idle_connection_is_sent_again(secure, text, tls):
    async def hang_up(stream):
        pass

    async with (
        raw_server(HELLO, hang_up, HELLO, hang_up, tls=tls if secure else None) as server,
        client(server.url) as model,
    ):
        assert [await say(model), await say(model, text)] == ["Hello", "Hello"]
        assert "broke" in str(await failure(model, text))
    assert server.connections == 3


async def test_a_request_whose_answer_had_begun_is_not_sent_again():
    async def begin(stream):
        await stream.send_all(b"HTTP/1.1 200 OK\r\n")

    async with raw_server(HELLO, begin, HELLO) as server, client(server.url) as model:
        await say(model)
        assert "broke" in str(await failure(model))


@pytest.mark.parametrize("secure", [False, True])
async def test_a_refusal_is_heard_from_a_server_that_has_stopped_reading(secure, tls):
    async def refuse_at_once(stream):
        stream = trio.SSLStream(stream, tls, server_side=True) if secure else stream
        await stream.receive_some(100)
        await stream.send_all(answer(413))
        await trio.sleep_forever()

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    url = f"{'https' if secure else 'http'}://127.0.0.1:{listeners[0].socket.getsockname()[1]}"
    async with trio.open_nursery() as nursery, client(url, queue=20) as model:
        await nursery.start(trio.serve_listeners, refuse_at_once, listeners)
        # The second would be taken for the rest of the first, were it sent on the same connection.
        codes = [(await failure(model, text)).code for text in ("a" * 2**24, "Hi")]
        nursery.cancel_scope.cancel()
    assert codes == ["context_overflow"] * 2


async def test_a_remote_server_has_less_time_for_its_headers(tls, set_proxy):
    async def silent(stream):
        await trio.sleep_forever()

    async with raw_server(silent, tls=tls) as server, raw_server(tunnel_to(server)) as proxy:
        set_proxy(proxy.url)
        async with client(f"https://{REMOTE}", headers=0.2) as model:
            assert "did not answer within 0.2" in str(await failure(model))


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "proxied"),
    [
        ("a.invalid, corp.invalid", "llm.corp.invalid", "mycorp.invalid"),
        ("*.Corp.invalid", "llm.corp.invalid", "mycorp.invalid"),
        ("localhost,192.0.2.0/24", "192.0.2.7", "198.51.100.7"),
        ("2001:db8:1::/48", "2001:db8:1::7", "192.0.2.7"),
        ("[2001:db8::7]", "2001:db8::7", "2001:db8::8"),
    ],
)
def test_no_proxy_is_read_in_its_usual_forms(no_proxy, exempt, proxied, monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (proxy_for(exempt, 443), proxy_for(proxied, 443)) == (None, "http://proxy.invalid:3128")


async def test_tls_records_that_have_gathered_are_read_together(tls):
    async def many_records(stream):
        raw, held = stream.transport_stream, []

        class Holder:
            async def send_all(self, data):
                held.append(data)

        stream.transport_stream = Holder()
        for data in (STREAM_HEAD, *[chunks(event(content="a"))] * 50, chunks(event("stop"), b"")):
            await stream.send_all(data)
        stream.transport_stream = raw
        await raw.send_all(b"".join(held))

    async with raw_server(many_records, tls=tls) as server, client(server.url) as model:
        await model.complete(request(), heard := Heard())
    assert heard.pieces == [("content", "a" * 50)]


@pytest.mark.parametrize("fault", ["authority", "name"])
async def test_a_false_certificate_gets_no_request(fault, tls, authority):
    context = serving(trustme.CA(), "127.0.0.1") if fault == "authority" else serving(authority, REMOTE)
    async with raw_server(HELLO, tls=context) as server, client(server.url) as model:
        assert "is not trusted" in str(await failure(model))
    assert not server.heads


async def test_a_pinned_address_is_checked_against_each_name_that_is_asked_for(tls):
    async def status_from(name):
        pinned = HttpRequest("GET", f"https://{name}:{server.port}", addresses=("127.0.0.1",))
        async with transport.send(pinned) as response:
            return response.status

    async with raw_server(answer(200), tls=tls) as server, aclosing(Transport()) as transport:
        assert await status_from(REMOTE) == 200
        with pytest.raises(ConnectError, match="mismatch"):
            await status_from("other.invalid")


async def test_the_certificates_load_while_the_name_is_looked_up(authority, tls, monkeypatch):
    loading, load, look_up = threading.Event(), ssl.create_default_context, socket.getaddrinfo
    context = serving(authority, "localhost")

    def slow_look_up(host, *rest, **options):
        assert host != "localhost" or loading.wait(30)
        return look_up("127.0.0.1", *rest, **options)

    monkeypatch.setattr(ssl, "create_default_context", lambda **options: loading.set() or load(**options))
    async with raw_server(answer(200), tls=context) as server, aclosing(Transport()) as transport:
        monkeypatch.setattr(socket, "getaddrinfo", slow_look_up)
        async with transport.send(HttpRequest("GET", f"https://localhost:{server.port}")) as response:
            assert response.status == 200


async def test_look_ups_that_were_given_up_on_leave_the_shared_threads_free(monkeypatch):
    begun, answered, look_up = threading.Semaphore(0), threading.Event(), socket.getaddrinfo

    def silent_name_server(host, port, family=0, type=0, proto=0, flags=0):
        if flags & socket.AI_NUMERICHOST:
            return look_up(host, port, family, type, proto, flags)
        begun.release()
        answered.wait()
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", silent_name_server)
    try:
        async with client("http://localhost:1") as model, trio.open_nursery() as nursery:
            nursery.start_soon(say, model)
            await until(lambda: begun.acquire(blocking=False))
            nursery.cancel_scope.cancel()
        assert trio.to_thread.current_default_thread_limiter().borrowed_tokens == 0
    finally:
        answered.set()


async def test_an_address_that_never_answers_does_not_hold_up_the_other_family(monkeypatch):
    tried, connect = [], trio.open_tcp_stream

    async def without_ipv6(address, port):
        tried.append(address)
        if address != "127.0.0.1":
            await trio.sleep_forever()
        return await connect(address, port)

    monkeypatch.setattr(trio, "open_tcp_stream", without_ipv6)
    async with raw_server(answer(200)) as server, aclosing(Transport()) as transport:
        pinned = HttpRequest("GET", server.url, addresses=("::1", "2001:db8::1", "127.0.0.1"))
        async with transport.send(pinned) as response:
            assert (response.status, tried[:2]) == (200, ["::1", "127.0.0.1"])


async def test_a_path_is_percent_encoded_once():
    async with raw_server(HELLO) as server, client(f"{server.url}/鲸/a%20b") as model:
        await say(model)
    assert server.heads[0].startswith("POST /%E9%B2%B8/a%20b/chat/completions HTTP/1.1\r\n")


@pytest.mark.parametrize("location", ["http://[", "http://localhost:port", "mailto:a", "//"])
async def test_a_redirect_to_nonsense_is_a_plain_failure(location):
    async with raw_server(answer(307, location=location)) as server, client(server.url) as model:
        assert (await failure(model)).code in ("unavailable", "bad_request")


async def test_plain_http_needs_no_certificates(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    async with raw_server(HELLO) as server:
        async with client(server.url) as model:
            assert await say(model) == "Hello"
        async with client(server.url.replace("http", "https")) as model:
            assert "SSL_CERT_FILE" in str(await failure(model))


@pytest.mark.parametrize("secure_proxy", [False, True])
async def test_a_proxy_carries_tls_and_never_sees_the_key(secure_proxy, tls, set_proxy):
    async with (
        raw_server(HELLO, tls=tls) as server,
        raw_server(tunnel_to(server), tls=tls if secure_proxy else None) as proxy,
    ):
        set_proxy(proxy.url.replace("//", "//me:p%40ss@"))
        async with client(f"https://{REMOTE}") as model:
            assert [await say(model), await say(model)] == ["Hello", "Hello"]
    login = base64.b64encode(b"me:p@ss").decode()
    assert proxy.heads == [
        f"CONNECT {REMOTE}:443 HTTP/1.1\r\nHost: {REMOTE}:443\r\nProxy-Authorization: Basic {login}"
    ]
    assert "Bearer sk-" in server.heads[0]
    assert login not in server.heads[0]


async def test_loopback_bypasses_the_proxy_and_a_keyless_remote_is_not_contacted(set_proxy):
    async with raw_server(HELLO) as server, raw_server(answer(407)) as proxy:
        set_proxy(proxy.url)
        async with client(server.url) as model:
            assert await say(model) == "Hello"
        async with client(f"https://{REMOTE}", key=None) as model:
            assert (await failure(model)).code == "no_key"
        assert proxy.connections == 0
        async with client(f"https://{REMOTE}") as model:
            assert "proxy failed: 127.0.0.1 answered with HTTP 407" in str(await failure(model))


@pytest.mark.parametrize("status", [301, 307])
async def test_a_redirect_is_followed_on_the_origin_only(status):
    async with raw_server(HELLO) as other:
        answers = answer(status, location="/moved"), HELLO, answer(status, location=other.url)
        async with (
            raw_server(*answers, answer(status, location="/again")) as server,
            client(server.url) as model,
        ):
            assert await say(model) == "Hello"
            assert f"redirects to {other.url}" in str(await failure(model))
            assert "loop" in str(await failure(model))
    assert server.heads[1].startswith("POST /moved ")
    assert (server.bodies[1], other.connections) == (server.bodies[0], 0)


async def test_nothing_listening_is_said_plainly():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        async with client(f"http://127.0.0.1:{reserved.getsockname()[1]}") as model:
            error = await failure(model)
    assert (error.code, "Nothing is listening" in str(error)) == ("unavailable", True)


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.0 200 OK\r\n\r\n" + event("stop", content="Hello"),
        b"HTTP/1.1 103 Early Hints\r\nLink: </>\r\n\r\n" + HELLO,
        HELLO.removesuffix(b"\r\n") + b"Trailer: 1\r\n\r\n",
        HELLO + HELLO,
    ],
    ids=["ended by closing", "informational", "trailer", "surplus"],
)
@pytest.mark.parametrize("secure", [False, True])
async def test_rarer_forms_of_response_are_read(response, secure, tls):
    async def once(stream):
        await stream.send_all(response)
        if secure:
            await stream.unwrap()

    async with raw_server(once, tls=tls if secure else None) as server, client(server.url) as model:
        assert await say(model) == "Hello"


@pytest.mark.parametrize(
    "response",
    [b"", b"SSH-2.0-OpenSSH\r\n", b"HTTP/1.1 200 OK\r\nA: " + b"a" * 2**20, STREAM_HEAD + b"zz\r\n"],
    ids=["nothing", "not HTTP", "endless header", "bad chunk"],
)
async def test_a_broken_response_fails_at_once(response):
    async def send(stream):
        await stream.send_all(response)
        await trio.sleep(100 if response else 0)

    async with raw_server(send) as server, client(server.url) as model:
        error = await failure(model)
    assert (error.code, "broke" in str(error)) == ("unavailable", True)


async def test_requests_cancelled_at_any_moment_cost_no_connection():
    async def stall(stream):
        await stream.send_all(STREAM_HEAD + chunks(event(content="a")))
        await stream.receive_some()

    async def stop_soon(model, seconds):
        with trio.move_on_after(seconds):
            await say(model)

    chance = random.Random(0)
    async with raw_server(stall) as server, client(server.url) as model:
        for _ in range(4):
            async with trio.open_nursery() as nursery:
                for _ in range(110):
                    nursery.start_soon(stop_soon, model, chance.random() ** 3 / 5)
        await until(lambda: server.open == 0)
        asked = len(server.heads)
        async with trio.open_nursery() as nursery:
            for _ in range(110):
                nursery.start_soon(say, model, "last")
            await until(lambda: sum(b"last" in body for body in server.bodies[asked:]) == 110)
            nursery.cancel_scope.cancel()
        await until(lambda: server.open == 0)
