import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.support.tools import plant
from whalepod.tools.files.edits import edit
from whalepod_actors.ports.tools import ToolError

LEGACY = {
    "gbk": "# 计算所有订单的总金额，并返回结果\n",
    "shift_jis": "# すべての注文の合計金額を計算して返します\n",
    "cp1252": "# Calcule le coût total déjà payé, en €\n",
}


@pytest.mark.parametrize(
    ("before", "search", "replace", "after"),
    [
        (b"p\r\nq\r\n", "p\nq", "p\nz\nq", b"p\r\nz\r\nq\r\n"),
        (b"p\r\nq\r\n", "p\r\nq", "p\r\nz", b"p\r\nz\r\n"),
        (b"p\rq\r", "p\nq", "p\nz\nq", b"p\rz\rq\r"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "a\nB\nC\nd", b"a\r\nB\nC\r\nd"),
        (b"a\nb\r\nc", "c", "c\nd", b"a\nb\r\nc\r\nd"),
        (b"\xef\xbb\xbfold\n", "old", "new", b"\xef\xbb\xbfnew\n"),
        (b"\xfe\xff\0a\0\r\0\n", "a", "b\nc", b"\xfe\xff\0b\0\r\0\n\0c\0\r\0\n"),
        (b"a\x0cb\xe2\x80\xa8c\n", "c", "d", b"a\x0cb\xe2\x80\xa8d\n"),
        (b"", "", "first\n", b"first\n"),
        (b"t:\n\techo 1\n", "    echo 1", "    echo 2", b"t:\n\techo 2\n"),
        (b"t:\n\techo 1", "t:\n    echo 1\n", "t:\n    echo 1\n    echo 2\n", b"t:\n\techo 1\n\techo 2"),
        (b"a  \nb \nc\n", "a\nb\n", "a\nB\n", b"a  \nB\nc\n"),
    ],
)
async def test_an_edit_changes_no_other_byte(chat, work, before, search, replace, after):
    plant(work, {"f": before})
    await chat.call("edit_file", path="f", search=search, replace=replace)
    assert (work / "f").read_bytes() == after


@pytest.mark.parametrize("encoding", LEGACY)
@pytest.mark.parametrize("ascii_lines", [0, 100_000])
async def test_a_legacy_encoding_is_readable_and_kept(chat, work, encoding, ascii_lines):
    head = b"import this_module\n" * ascii_lines + LEGACY[encoding].encode(encoding)
    plant(work, {"f.py": head + b"total = 1\n"})
    assert LEGACY[encoding] in (await chat.call("read_file", path="f.py", offset=ascii_lines + 1)).text
    await chat.call("edit_file", path="f.py", search="total = 1", replace="total = 2")
    assert (work / "f.py").read_bytes() == head + b"total = 2\n"


async def test_a_character_with_two_spellings_keeps_its_own(chat, work):
    head = LEGACY["shift_jis"].encode("cp932") + b"# \xfa\x40 \xee\xef "
    plant(work, {"f.py": head + b"x = 1 \x87\x90\n"})
    await chat.call("edit_file", path="f.py", search="x = 1", replace="x = 22")
    assert (work / "f.py").read_bytes() == head + b"x = 22 \x87\x90\n"


async def test_text_that_the_encoding_cannot_hold_is_refused(chat, work):
    plant(work, {"f.py": (LEGACY["shift_jis"] + "x = 1\n").encode("shift_jis")})
    with pytest.raises(ToolError, match=r"cp932, which cannot hold '\\U0001f600'"):
        await chat.prepare("edit_file", path="f.py", search="x = 1", replace="x = '😀'")
    with pytest.raises(ToolError, match=r"cannot hold '\\ud800'"):
        await chat.prepare("create_file", path="g.py", content="\ud800")


async def test_an_overwrite_keeps_one_bom_and_each_lines_ending(chat, work):
    plant(work, {"f": b"\xef\xbb\xbfold\r\nsame\nend\r\n"})
    await chat.call("read_file", path="f")
    await chat.call("create_file", path="f", content="\ufeffnew\nsame\nend\nmore\n")
    assert (work / "f").read_bytes() == b"\xef\xbb\xbfnew\r\nsame\nend\r\nmore\r\n"


async def test_several_matches_are_refused_with_their_lines_unless_all_are_meant(chat, work):
    plant(work, {"f": "x\ny\r\nx x\n"})
    with pytest.raises(ToolError, match=r"lines 1, 3, 3\."):
        await chat.call("edit_file", path="f", search="x", replace="z")
    result = await chat.call("edit_file", path="f", search="x", replace="z", replaceAll=True)
    assert result.text == "Edited ./f in 3 places."
    assert (work / "f").read_bytes() == b"z\ny\r\nz z\n"


@pytest.mark.parametrize(
    ("search", "replace"),
    [
        ("def total(items):\n\treturn sum(item)", "pass"),
        ("return sum( items )", "pass"),
        ("    return sum(items)", "    if items:\n        return sum(items)"),
    ],
)
async def test_a_failed_edit_shows_the_closest_real_lines(chat, work, search, replace):
    plant(work, {"f": "import os\n" * 50 + "def total(items):\n\treturn sum(items)\n" + "pass\n" * 50})
    with pytest.raises(ToolError, match="first to differ is 52") as failure:
        await chat.prepare("edit_file", path="f", search=search, replace=replace)
    assert "def total(items):\n\treturn sum(items)\n" in str(failure.value)


@pytest.mark.parametrize(
    ("content", "search", "replace", "reason"),
    [
        ("a\n", "", "b", "is empty"),
        ("a\n", "a", "a", "exactly as it is"),
        ("aaa", "aa", "b", "more than once"),
        ("\ta\n\ta\n", "  a", "  b", "more than once"),
        ("a\n", "something else", "b", "Nothing in the file is like it"),
        (b"\x7fELF\x02\x01\x01\0\0\0\0", "ELF", "b", "binary"),
    ],
)
async def test_an_edit_that_cannot_be_meant_is_refused(chat, work, content, search, replace, reason):
    plant(work, {"f": content})
    with pytest.raises(ToolError, match=reason):
        await chat.prepare("edit_file", path="f", search=search, replace=replace)


stored_texts = st.lists(st.sampled_from(["a", "b", "é", " ", "\t", "\n", "\r\n", "\f"]), max_size=12).map(
    "".join
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(stored_texts, stored_texts, stored_texts, st.text("abX \n", max_size=12))
def test_only_the_bytes_of_the_match_change(head, middle, tail, replacement):
    search = f"<{middle}>".replace("\r\n", "\n")
    assume(search != replacement)
    new, *_ = edit(f"{head}<{middle}>{tail}", search, replacement, everywhere=False)
    assert new.startswith(head)
    assert new.endswith(tail)
    assert new[len(head) : len(new) - len(tail)].replace("\r\n", "\n") == replacement
