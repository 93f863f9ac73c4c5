"""Whatever a server answers, its call ends at once."""

import pytest

from tests.runtime.tools.mcp.test_servers import serving, use
from tests.support.mcp_server import Fake


def answer(text="fine", more=""):
    return f'{{"jsonrpc":"2.0","id":ID,"result":{{"content":[{{"type":"text","text":"{text}"}}]{more}}}}}'


READABLE = {
    answer(more=',"structuredContent":{"mean":NaN,"low":-Infinity}'): '{"mean":"NaN","low":"-Infinity"}',
    answer("a\tb"): "a\tb",
    answer("caf\xe9"): "caf\ufffd",
    "\xef\xbb\xbf" + answer(): "fine",
    "Working..." + answer(): "fine",
    f'Got {{"jsonrpc":"2.0","id":ID,"method":"tools/call"}}\nSent {answer()[:50]}\n{answer()}': "fine",
    f'{{"id":ID,"level":"info"}}\n{{\n{{"result":"ok"}}\n{{"id":ID, oops\n{answer()}': "fine",
}
UNREADABLE = [
    answer()[:-3],
    '{"result":{"content":[oops]},"jsonrpc":"2.0","id":ID}',
    answer(more=',"structuredContent":{"a":' + "[" * 5000 + "]" * 5000 + "}"),
    answer(more=',"structuredContent":{"a":' + "[" * 400 + "]" * 400 + "}"),
    '{"jsonrpc":"2.0","id":ID,"result":null}',
    '{"jsonrpc":"2.0","id":ID,"error":"no"}',
    '{"jsonrpc":"2.0","id":ID}',
    '{"id":ID,"result":{"content":[]}}',
]


@pytest.fixture
def fake(tmp_path):
    return Fake(tmp_path / "fake")


async def test_an_answer_that_is_not_quite_json_is_read(tmp_path, fake):
    async with serving(tmp_path, {"fake": fake.entry(readOnly=True)}, {"call": 20}) as r:
        for raw, text in READABLE.items():
            result = await use(r, "give", raw=raw)
            assert (result.status, result.result.split("\n")[-1]) == ("completed", text)
    assert len(fake.pids) == 1


async def test_an_unreadable_answer_fails_its_call_and_the_server_stays(tmp_path, fake):
    async with serving(tmp_path, {"fake": fake.entry(readOnly=True)}, {"call": 20}) as r:
        for raw in UNREADABLE:
            assert "The call was made, but" in (await use(r, "give", raw=raw)).result, raw[:80]
    assert len(fake.pids) == 1


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        ('{"jsonrpc":"2.0","result":{"content":[', "an answer could not be read"),
        ('{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}', "could not parse a request"),
    ],
)
async def test_an_answer_that_names_no_call_ends_them_all(tmp_path, fake, raw, words):
    async with serving(tmp_path, {"fake": fake.entry(readOnly=True)}, {"call": 20}) as r:
        assert words in (await use(r, "give", raw=raw)).result
        assert (await use(r, "give", raw=answer())).result == "fine"
