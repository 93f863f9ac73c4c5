"""Nothing here leaves loopback: names resolve from a table, and the transport stands in for routing."""

import contextlib
import gzip
import re
import ssl
import tracemalloc
from types import MappingProxyType, SimpleNamespace

import pytest
import trio
import trustme

from tests.support.web import browsing, serving
from whalepod.net.addresses import is_public
from whalepod.net.transport import Transport
from whalepod.tools.web import pages
from whalepod.tools.web.extract import markdown_of, text_of
from whalepod.tools.web.http import MAX_BYTES
from whalepod.tools.web.tools import PAGE_CHARACTERS
from whalepod_actors.ports.tools import ToolError

PUBLIC, PUBLIC_6 = "93.184.215.14", "2606:2800:21f::1"
NAMES = {
    "docs.test": [PUBLIC],
    "other.test": [PUBLIC],
    "dual.test": [PUBLIC_6, PUBLIC],
    "intranet.test": ["10.0.0.1"],
    "mixed.test": [PUBLIC, "127.0.0.1"],
}
PROSE = "<p>A nursery owns the tasks that it starts, and waits for all of them before it closes.</p>" * 3


async def resolver(host):
    if host not in NAMES:
        raise OSError("no such name")
    return NAMES[host]


class Routed(Transport):
    """Notes where each request was bound for, and takes it to our own server instead."""

    def __init__(self, port):
        super().__init__()
        self.port, self.targets = port, []

    def send(self, request):
        self.targets += request.addresses
        return super().send(request)

    async def _connect(self, origin, addresses):
        return await super()._connect(origin._replace(port=self.port), ("127.0.0.1",))


@pytest.fixture(scope="module")
def certificates():
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("docs.test", "dual.test").configure_cert(context)
    with authority.cert_pem.tempfile() as path:
        yield path, context


@pytest.fixture
def site(tmp_path, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", certificates[0])

    @contextlib.asynccontextmanager
    async def site(routes, **options):
        def answer(request):
            caller.requests.append(request)
            return routes.get(request.path, (404, {}, b""))

        with serving(answer, certificates[1]) as port:
            transport = Routed(port)
            async with browsing(tmp_path, resolver=resolver, transport=transport, **options) as caller:
                caller.targets, caller.requests = transport.targets, []
                yield caller

    return site


def page(body, media_type="text/plain", **headers):
    return 200, {"Content-Type": media_type} | {k.replace("_", "-"): v for k, v in headers.items()}, body


def redirect(location):
    return 302, {"Location": location, "Set-Cookie": "a=b"}, b""


async def read(caller, url="https://docs.test/", **arguments):
    return (await caller.call("read_web", url=url, **arguments)).text


async def test_a_page_is_fetched_from_the_checked_address_and_extracted(site):
    html = f"<html><title>鲸</title><nav>Pricing</nav><main>{PROSE}<pre>if a:\n    b()</pre></main></html>"
    guide = page(gzip.compress(html.encode("gbk")), "text/html; charset=GB2312", Content_Encoding="gzip")
    async with site({"/": redirect("/guide#top"), "/guide": guide}) as caller:
        action = await caller.prepare("read_web", url="https://docs.test/")
        assert (action.effect, action.sensitive, caller.targets) == ("web", False, [])
        text = (await caller.run(action)).text
    assert re.match(r'<context-\w+ source="https://docs.test/guide">\nTitle: 鲸\n\nA nursery', text)
    assert ("```\nif a:\n    b()\n```" in text, "Pricing" in text) == (True, False)
    assert caller.targets == [PUBLIC, PUBLIC]
    assert [(each.headers["Host"], each.headers["Cookie"]) for each in caller.requests] == [
        ("docs.test", None)
    ] * 2


async def test_the_certificate_must_be_for_the_name(site):
    async with site({"/": page(b"hello")}) as caller:
        with pytest.raises(ToolError, match=r"not valid for 'other\.test'"):
            await read(caller, "https://other.test/")


async def test_an_address_with_no_route_gives_way_to_the_other_family(site):
    async with site({"/": page(b'{"a": 1}', "application/json")}) as caller:
        assert '\n{"a": 1}\n' in await read(caller, "https://dual.test/")
    assert caller.targets == [PUBLIC_6, PUBLIC]


async def test_only_an_address_that_was_mentioned_is_read(site):
    async with site({"/": page(b"hello")}, mentioned=lambda url: url == "http://docs.test/") as caller:
        with pytest.raises(ToolError, match="that the user wrote"):
            await read(caller, "https://docs.test/?secret=1")
        assert caller.targets == []
        assert "hello" in await read(caller)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://docs.test/", "not an https"),
        ("file:///etc/hosts", "not an https"),
        ("https://docs.test:99999/", "not an https"),
        ("https://[nonsense]/", "not an https"),
        ("https://me:pw@docs.test/", "user name"),
        ("https://intranet.test/", "private"),
        ("https://mixed.test/", "private"),
        ("https://unknown.test/", "could not be resolved"),
    ],
)
async def test_an_address_is_refused_whether_it_is_asked_for_or_redirected_to(site, url, reason):
    async with site({"/": redirect(url)}) as caller:
        for attempt in (url, "https://docs.test/"):
            with pytest.raises(ToolError, match=reason):
                await read(caller, attempt)
    assert caller.targets == [PUBLIC]


def test_only_addresses_on_the_public_internet_count_as_public():
    private = """0.0.0.0 127.0.0.2 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.100
        224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1
        64:ff9b::a00:1 64:ff9b::0.0.0.0 64:ff9b:1::1 2002:a00:1:: 2002:: 2001::1"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, [PUBLIC, PUBLIC_6, f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"]))


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (redirect("/"), "more than 5 times"),
        ((404, {}, b""), "HTTP 404"),
        (page(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "image/png"), "binary"),
        (page(b"%PDF-1.4\n1 0 obj", "application/pdf"), "binary"),
        (page(b" "), "no text"),
        (page(b"junk", Content_Encoding="gzip"), "damaged"),
        (page(b"junk", Content_Encoding="br"), "not offered"),
        (page(b"short", Content_Length=99), "Could not read"),
    ],
)
async def test_what_cannot_be_read_is_explained(site, answer, reason):
    async with site({"/": answer}) as caller:
        with pytest.raises(ToolError, match=reason):
            await read(caller)


async def test_a_long_page_is_continued_by_offset_and_bounded_after_decompression(site):
    bomb = gzip.compress(b"a" * PAGE_CHARACTERS + b"b" * 20 * MAX_BYTES, 1)
    async with site({"/": page(bomb, Content_Encoding="gzip")}) as caller:
        first = await read(caller)
        tracemalloc.start()
        last = await read(caller, offset=MAX_BYTES - 3)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        with pytest.raises(ToolError, match=f"only {MAX_BYTES} characters"):
            await read(caller, offset=MAX_BYTES)
    assert ("aa\n</context" in first, first.endswith(f"offset={PAGE_CHARACTERS}.]")) == (True, True)
    assert (">\nbbb\n<" in last, "too large" in last, peak < 8 * MAX_BYTES) == (True, True, True)


async def test_a_server_that_never_finishes_runs_out_of_time(tmp_path, autojump_clock):
    class Drip:
        is_success, headers = True, MappingProxyType({})

        def __aiter__(self):
            return self

        async def __anext__(self):
            await trio.sleep(1)
            return b"."

    transport = SimpleNamespace(send=lambda request: contextlib.nullcontext(Drip()))
    with pytest.raises(ToolError, match="within 30 seconds"):
        await pages.read_page(pages.checked("https://docs.test/"), transport, resolver, {})


async def test_an_extraction_that_takes_too_long_is_ended(site, monkeypatch):
    monkeypatch.setattr(pages, "EXTRACT_SECONDS", 0.01)
    async with site({"/": page(PROSE.encode(), "text/html")}) as caller:
        with pytest.raises(ToolError, match="could not be extracted within"):
            await read(caller)


# urllib3, which trafilatura imports, warns of a SOCKS library that we never use.
extracting = pytest.mark.filterwarnings("ignore:SOCKS support")


@extracting
@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        ("鲸鱼镕", "gbk", "gb2312"),
        ("año ½ “ok”", "cp1252", "ISO-8859-1"),
        ("クジラ", "shift_jis", "Shift_JIS"),
        ("鲸 ñ", "utf-8", "nonsense"),
    ],
)
def test_a_page_reads_in_the_encoding_that_its_header_or_its_markup_names(text, codec, label):
    assert text_of(text.encode(codec), label) == text
    assert markdown_of(f"<p>{text}</p>".encode(codec), label) == text
    meta = f'<meta http-equiv="Content-Type" content="text/html; charset={label}">'
    assert (
        markdown_of(f"<html><head>{meta}</head><body><p>{text}</p></body></html>".encode(codec), "") == text
    )


@extracting
@pytest.mark.parametrize(
    ("html", "block"),
    [
        (
            '<div class="highlight-py"><div><pre><b>if</b> a &lt; b:\n\n\tc</pre></div></div>',
            "```py\nif a < b:\n\n\tc\n```",
        ),
        ('<pre><code class="language-md">```\n*a_b*\n```</code></pre>', "````md\n```\n*a_b*\n```\n````"),
        ("<ul><li>Run:<pre>make\n  -j2</pre></li></ul>", "```\nmake\n  -j2\n```"),
        ("<pre><code><div>a</div><div>  b<br></div>c<br>d</code></pre>", "```\na\n  b\nc\nd\n```"),
        ("<table><tr><td>Use</td><td><pre>x\n  y</pre></td></tr></table>", "```\nx\n  y\n```"),
    ],
)
def test_code_blocks_are_kept_to_the_character(html, block):
    text = markdown_of(
        f"<html><body><article>{PROSE}{html}<p>And so on.</p></article></body></html>".encode(), ""
    )
    assert f"\n\n{block}\n\n" in text
