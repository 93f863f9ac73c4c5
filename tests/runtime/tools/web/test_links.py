"""Following a link that a file or a page gave. The web is a table here, so no socket is opened."""

import pytest

from tests.support.harness import rig
from tests.support.simulation import Reply, call
from whalepod.tools.web.client import Web
from whalepod.tools.web.extract import markdown_of
from whalepod.tools.web.pages import WebPage

GUIDE, NEXT = "https://docs.test/guide", "https://docs.test/next"
FILES = {"README.md": f"See [the guide]({GUIDE})."}


@pytest.fixture
def fetched(monkeypatch):
    async def read(self, url):
        urls.append(url)
        return WebPage(url.partition("#")[0], f"Go on at {NEXT}.", False)

    urls = []
    monkeypatch.setattr(Web, "read", read)
    return urls


def rounds(*urls):
    reads = (Reply(calls=[call("read_web", url=url, offset=n)]) for n, url in enumerate(urls))
    return [Reply(calls=[call("read_file", path="README.md")]), *reads]


async def test_a_link_asks_once_in_any_mode_and_an_address_that_was_made_up_is_refused(tmp_path, fetched):
    asked = []
    made_up = "https://other.test/secret"
    script = rounds(NEXT, GUIDE + "?secret", GUIDE, f"{GUIDE}#{made_up}", made_up, NEXT)

    def approve(request):
        asked.append(request.question.preview.title)
        return True

    async with rig(tmp_path, script, FILES, mode="full-access", approve=approve) as r:
        await r.run()
    assert asked == [f"Read {GUIDE}", f"Read {NEXT}"]
    assert fetched == [GUIDE, f"{GUIDE}#{made_up}", NEXT]


async def test_a_link_is_not_followed_without_a_yes(tmp_path, fetched):
    async with rig(tmp_path, rounds(GUIDE, GUIDE), FILES, mode="full-access") as r:
        await r.run()
    assert ([result.status for result in r.results[1:]], fetched) == (["rejected"] * 2, [])


@pytest.mark.filterwarnings("ignore:SOCKS support")
def test_a_page_keeps_its_links_to_other_pages_as_whole_addresses():
    prose = "<p>A nursery owns the tasks that it starts, and waits for all of them before it closes.</p>" * 3
    links = (
        '<a href="../api.html#run">run</a>, <a href="#top">the top</a> or <a href="javascript:x()">this</a>'
    )
    page = f"<html><body><article>{prose}<p>For all that is left, see {links} and so on.</p></article></html>"
    text = markdown_of(page.encode(), "", "https://docs.test/v1/guide/a.html")
    assert "see [run](https://docs.test/v1/api.html), the top or this and so on." in text
