import hashlib
import json
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tools import file_caller, plant
from whalepod.host import Buffer, Editor
from whalepod.tools.files import paging
from whalepod_actors.ports.tools import ToolError
from whalepod_protocol.transcript import Attachment

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)


class OpenFile(Editor):
    def __init__(self, buffer):
        self._buffer = buffer

    async def buffer(self, path):
        return self._buffer


def test_the_specs_of_all_file_tools_fit_their_share_of_the_first_request(chat):
    specs = [{"type": "function", "function": tool.spec._asdict()} for tool in chat.tools.values()]
    assert len(json.dumps(specs, separators=(",", ":"))) <= 3000


def test_a_run_with_no_folder_has_no_file_tools(tmp_path):
    assert file_caller(tmp_path, folders=[]).tools == {}


async def test_a_whole_file_comes_back_as_its_text_alone_and_counts_as_seen(chat, work):
    plant(work, {"a.py": 's = "~{a~}"\n'})
    result = await chat.call("read_file", path="a.py")
    assert result.text == 's = "~{a~}"\n'
    assert result.seen == {"./a.py": hashlib.sha256(b's = "~{a~}"\n').hexdigest()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
async def test_the_model_sees_no_bom_and_one_kind_of_line_ending(chat, work, encoding, ending):
    text = "# café\nname = 'value'\n"
    plant(work, {"my file.py": text.replace("\n", ending).encode(encoding)})
    assert (await chat.call("read_file", path="./my file.py")).text == text


async def test_a_range_says_where_it_is_and_how_to_go_on(chat, work):
    plant(work, {"a": "1\n2\n3\n4\n5"})
    result = await chat.call("read_file", path="a", offset=2, limit=2)
    assert result.text == "2\n3\n\n[Lines 2-3 of 5. Continue with offset=4.]"
    assert not result.seen
    with pytest.raises(ToolError, match="has 5 lines"):
        await chat.call("read_file", path="a", offset=6)


async def test_ranges_count_as_seen_once_they_cover_the_file(chat, work):
    plant(work, {"a": "1\n2\n3\n"})
    assert not (await chat.call("read_file", path="a", limit=1)).seen
    assert not (await chat.call("read_file", path="a", offset=3)).seen
    assert (await chat.call("read_file", path="a", offset=2)).seen


async def test_a_minified_bundle_is_continued_by_column(chat, work):
    bundle = "".join(f"f({n});" for n in range(20_000))
    plant(work, {"app.min.js": bundle})
    text, arguments = "", {}
    while True:
        result = await chat.call("read_file", path="app.min.js", **arguments)
        assert len(result.text) < paging.MAX_CHARACTERS + 100
        text += result.text.rpartition("\n[")[0]
        if not (more := re.search(r"offset=(\d+), column=(\d+)", result.text)):
            break
        arguments = {"offset": int(more[1]), "column": int(more[2])}
    assert text == bundle
    assert result.seen


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("ab\n", max_size=12), max_size=6), st.integers(1, 4))
def test_pages_join_up_to_the_text_however_it_is_chunked(chunks, limit):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paging, "MAX_CHARACTERS", 5)
        text, resume = "", (1, 1)
        while resume:
            page = paging.page_of(chunks, *resume, limit)
            assert page.start == len(text)
            text, resume = text + page.text, page.resume
    assert text == "".join(chunks)


async def test_a_log_of_two_gigabytes_is_read_in_ranges(chat, work):
    with open(work / "big.log", "wb") as log:
        log.write(b"".join(b"line %d\r\n" % n for n in range(1, 300_001)))
        log.truncate(2**31)
    result = await chat.call("read_file", path="big.log", offset=250_000, limit=2)
    assert result.text.startswith("line 250000\nline 250001\n\n[The file has 2,147,483,648 bytes.")
    assert "offset=250002" in result.text


@pytest.mark.skipif(os.name == "nt", reason="no FIFOs")
async def test_a_fifo_is_refused_without_blocking(chat, work):
    os.mkfifo(work / "pipe")
    for tool, extra in [
        ("read_file", {}),
        ("create_file", {"content": ""}),
        ("search_content", {"query": "x"}),
    ]:
        with pytest.raises(ToolError, match="regular file"):
            await chat.call(tool, path="pipe", **extra)


async def test_an_image_is_shown_only_to_a_model_that_can_see(tmp_path, chat, work):
    async def keep_image(name, data):
        return Attachment("image", name, size=len(data))

    plant(work, {"a.png": PNG})
    assert (
        await chat.call("read_file", path="a.png")
    ).text == "[./a.png is a binary file (image/png) of 56 bytes.]"
    result = await file_caller(tmp_path, keep_image=keep_image).call("read_file", path="a.png")
    assert result.images == (Attachment("image", "a.png", size=56),)


async def test_an_empty_file_a_folder_and_a_typo_are_each_named(chat, work):
    plant(work, {"src/parser.py": ""})
    assert (await chat.call("read_file", path="src/parser.py")).text == "[The file is empty.]"
    with pytest.raises(ToolError, match="is a folder"):
        await chat.call("read_file", path="src")
    with pytest.raises(ToolError, match=r"does not exist.*parser\.py"):
        await chat.call("read_file", path="src/praser.py")


@pytest.mark.skipif(sys.platform == "darwin", reason="the file system itself equates the two names")
async def test_the_exact_name_wins_and_else_a_single_look_alike_is_named(chat, work):
    plant(work, {"e\u0301.txt": "decomposed"})
    assert (await chat.call("read_file", path="\u00e9.txt")).text == "decomposed\n[This is ./e\u0301.txt.]"
    plant(work, {"\u00e9.txt": "exact"})
    assert (await chat.call("read_file", path="\u00e9.txt")).text == "exact"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no names that are not Unicode")
async def test_names_that_cannot_be_typed_are_reached_as_they_are_shown(chat, work):
    plant(work, {os.fsdecode(b"caf\xe9"): "bytes", "9\u202fAM": "space", "x2": ""})
    assert "caf\ufffd" in (await chat.call("list_directory")).text
    assert (await chat.call("read_file", path="caf\ufffd")).text == "bytes"
    assert (await chat.call("read_file", path="9 AM")).text.startswith("space")
    with pytest.raises(ToolError, match="does not exist"):
        await chat.call("read_file", path="x²")


async def test_secrets_are_sensitive_by_either_end_of_a_link(chat, work):
    plant(work, {".env": "A=1", "settings": "B=2", "token.py": ""})
    (work / "notes.txt").symlink_to(".env")
    (work / ".env.local").symlink_to("settings")
    for path in (".env", "./.env/", "notes.txt", ".env.local"):
        assert (await chat.prepare("read_file", path=path)).sensitive
    assert not (await chat.prepare("read_file", path="token.py")).sensitive


async def test_a_file_that_becomes_a_link_to_a_secret_before_the_read_is_not_read(chat, work):
    plant(work, {".env": "A=1"})
    action = await chat.prepare("read_file", path="notes.txt")
    (work / "notes.txt").symlink_to(".env")
    with pytest.raises(ToolError, match="pointed elsewhere"):
        await chat.run(action)


async def test_unsaved_text_is_read_and_licenses_nothing(tmp_path, work):
    plant(work, {"a": "disk\n"})
    result = await file_caller(tmp_path, editor=OpenFile(Buffer("typed\r\n"))).call("read_file", path="a")
    assert result.text.startswith("typed\n\n[Unsaved text")
    assert not result.seen


async def test_the_editors_encoding_is_used(tmp_path, work):
    plant(work, {"a": b"\xe9\n"})
    chat = file_caller(tmp_path, editor=OpenFile(Buffer(encoding="cp1251")))
    assert (await chat.call("read_file", path="a")).text == "й\n\n[Read as cp1251.]"
    await chat.call("edit_file", path="a", search="й", replace="я")
    assert (work / "a").read_bytes() == b"\xff\n"


def test_reading_utf8_imports_nothing_heavy(tmp_path, work):
    plant(work, {"a": "café\n"})
    script = """
import sys, pathlib, trio
from tests.support.tools import file_caller
chat = file_caller(pathlib.Path(sys.argv[1]))
print(len(trio.run(lambda: chat.call("read_file", path="a")).text), end=" ")
print({"chardet", "filetype"} & set(sys.modules))
"""
    root = __file__.rpartition("tests")[0]
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path], cwd=root, text=True) == "5 set()\n"
    )
