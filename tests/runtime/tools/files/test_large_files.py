"""A large file is changed through an excerpt: with the result that the whole would give, in little memory."""

import random
import tracemalloc
from hashlib import sha256

import pytest

from tests.support.tools import file_caller
from whalepod.tools.files import everywhere, snapshot
from whalepod.undo import UndoStore
from whalepod.workspace import diffs
from whalepod.workspace.lines import replace, split_lines
from whalepod_actors.ports.tools import ToolError
from whalepod_actors.ports.workspace import UndoRequest

FORMS = {
    "plain": ("utf-8", "\n", "text"),
    "crlf with a bom": ("utf-8-sig", "\r\n", "año"),
    "emoji": ("utf-8", "\n", "🐋"),
    "utf-16": ("utf-16", "\r\n", "ਊĀ"),  # Their bytes hold those of a line end.
    "gbk": ("gbk", "\n", "这是一行中文的注释"),
}


def numbered(count, word):
    return [f"    value_{n} = compute({n})  # {word}" for n in range(count)]


def stored(lines, form):
    encoding, ending, _ = FORMS[form]
    return "".join(line + ending for line in lines).encode(encoding)


def patch_of(lines, places):
    return "".join(f"@@\n {lines[at - 1]}\n-{lines[at]}\n+    changed_{at}\n" for at in places)


async def attempt(chat, path, data, tool, **arguments):
    path.write_bytes(data)
    chat.context.turn.seen[f"./{path.name}"] = sha256(data).hexdigest()
    try:
        result = await chat.call(tool, path=path.name, **arguments)
    except ToolError as error:
        return str(error), path.read_bytes()
    return result.text, result.changes, path.read_bytes()


@pytest.mark.parametrize("form", FORMS)
async def test_an_excerpt_gives_what_the_whole_file_would(tmp_path, work, monkeypatch, form):
    chance, chat = random.Random(form), file_caller(tmp_path, private=True)
    lines = numbered(400, FORMS[form][2])
    data = stored(lines, form)
    monkeypatch.setattr(snapshot, "_PIECE_BYTES", 200)
    for at in 1, 396, *chance.sample(range(1, 396), 3):
        three, other = "\n".join(lines[at : at + 3]), chance.randrange(1, 400)
        rewritten = [*lines[:at], "new", *lines[at:200], *lines[max(at, 230) :]]
        for tool, arguments in [
            ("edit_file", {"search": three, "replace": "one\ntwo"}),
            ("edit_file", {"search": three.replace("    ", "\t"), "replace": "\tloosely"}),
            ("edit_file", {"search": three.replace(" =", "\xa0="), "replace": "alike"}),
            ("edit_file", {"search": three.replace("compute", "computed", 1), "replace": "missing"}),
            ("edit_file", {"search": three, "replace": "# ... rest of the code unchanged"}),
            ("edit_file", {"search": "77)", "replace": "ambiguous"}),
            ("edit_file", {"search": "77)", "replace": "7,\n7)", "replaceAll": True}),
            ("apply_patch", {"diff": patch_of(lines, [at, other])}),
            ("apply_patch", {"diff": f"@@ -{at},0 +{at + 1} @@\n+by its number\n"}),
            ("create_file", {"content": "\n".join(rewritten)}),
            ("create_file", {"content": "\r\n".join(rewritten)}),
        ]:
            outcomes = []
            for large in 2**20, 0:
                monkeypatch.setattr(snapshot, "LARGE_BYTES", large)
                outcomes.append(await attempt(chat, work / "a.py", data, tool, **arguments))
            assert outcomes[0] == outcomes[1], arguments


def random_lines(chance, word):
    """With runs of like lines, in which a change has no one place."""
    lines = []
    for number in range(chance.randrange(40, 90)):
        line = chance.choice([f"  line {number} {word}", f"line {number}", f"line {number}", "", "}", word])
        lines += [line] * chance.choices([1, 25], [30, 1])[0]
    return lines


def random_change(chance, lines, word):
    def some_lines():
        return chance.choices(["new", "", "}", word, chance.choice(lines), "\0\n\0"], [4, 4, 4, 4, 4, 1], k=3)

    def some_place():
        at = chance.choice([0, len(lines) - 1, *chance.sample(range(len(lines)), 4)])
        return at, lines[at : at + chance.choice([1, 1, 2, 4, 20])]

    tool = chance.choice(["edit_file", "apply_patch", "create_file"])
    if tool == "edit_file":
        search = "\n".join(some_place()[1]) + chance.choice(["", "\n"])
        search = chance.choice([search, search[2:], search.replace("  ", "\t"), search.replace(" ", "\xa0")])
        new = "\n".join(some_lines()[: chance.randrange(4)]) + chance.choice(["", search])
        return tool, {"search": search, "replace": new, "replaceAll": chance.random() < 0.4}
    if tool == "apply_patch":
        diff = []
        for at, (first, *rest) in sorted(some_place() for _ in range(chance.randrange(1, 3))):
            diff += chance.choice(["@@", f"@@ -{at + 1},{len(rest) + 1} +{at + 1} @@"]), f" {first}"
            diff += [chance.choice(" -") + line for line in rest]
            diff += ["+" + line.replace("\n", "\n+") for line in some_lines()]
        return tool, {"diff": "\n".join(diff)}
    new = list(lines)
    for at, old in (some_place() for _ in range(chance.randrange(1, 4))):
        new[at : at + len(old)] = chance.choice([[], some_lines(), old + old, old + some_lines()])
    return tool, {"content": chance.choice(["\n", "\n", "\r\n"]).join(new) + chance.choice(["", "\n"])}


@pytest.mark.parametrize("form", [*FORMS, "utf-16-be", "stray bytes"])
async def test_any_change_gives_the_same_bytes_wherever_the_pieces_end(tmp_path, work, monkeypatch, form):
    others = {"utf-16-be": ("utf-16-be", "", "Āਊ"), "stray bytes": ("utf-8", "", "鲸鱼\ufffd")}
    encoding, _, word = (FORMS | others)[form]
    chance, chat = random.Random(form), file_caller(tmp_path, private=True)
    monkeypatch.setattr(everywhere, "FEW_MATCHES", 3)
    monkeypatch.setattr(everywhere, "_SECTION_BYTES", 50)
    for _ in range(50):
        lines, endings = (
            random_lines(chance, word),
            chance.choice([["\n"], ["\r\n"], ["\r\n"], ["\n", "\r\n"]]),
        )
        text = "".join(line + chance.choice(endings) for line in lines[:-1]) + lines[-1]
        text = "\ufeff" * (form == "utf-16-be") + text + chance.choice(["", endings[0]])
        data = text.encode(encoding).replace("\ufffd".encode(), b"\xe9")
        tool, arguments = random_change(chance, lines, word)
        monkeypatch.setattr(snapshot, "_PIECE_BYTES", chance.choice([4, 20, 100]))
        reports, results = [], []
        for large in 2**20, 0:
            monkeypatch.setattr(snapshot, "LARGE_BYTES", large)
            report, *_, result = await attempt(chat, work / "a.txt", data, tool, **arguments)
            reports.append(report)
            results.append(result)
        # Of two like lines either may count as the old one, and so keep its ending or its stray byte.
        if any("not clear which you mean" in report for report in reports):
            assert data in results
        elif tool == "create_file" and len(endings) > 1:
            whole, excerpt = (each.decode(encoding, "replace").replace("\r\n", "\n") for each in results)
            assert whole == excerpt, (data, arguments)
        else:
            assert results[0] == results[1], (data, arguments)
        assert "\ufffd".encode() not in results[1]


@pytest.fixture
def a_piece_a_line(monkeypatch):
    monkeypatch.setattr(snapshot, "LARGE_BYTES", 0)
    monkeypatch.setattr(snapshot, "_PIECE_BYTES", 2)


async def test_lines_added_below_an_unended_one_end_as_the_others_do(chat, work, a_piece_a_line):
    lines = numbered(50, "text")
    data, content = "\r\n".join(lines).encode(), "\n".join([*lines, "more", ""])
    *_, written = await attempt(chat, work / "a.py", data, "create_file", content=content)
    assert written == data + b"\r\nmore\r\n"


async def test_a_stray_byte_that_is_copied_far_is_not_rewritten(chat, work, a_piece_a_line):
    data = b"caf\xe9\n" + stored(numbered(50, "🐋"), "plain")
    report, written = await attempt(
        chat, work / "a.py", data, "edit_file", search="value_30 ", replace="caf\ufffd"
    )
    assert "stands for a byte that is not UTF-8" in report
    assert written == data


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("tool", ["edit_file", "apply_patch", "create_file"])
async def test_a_change_holds_little_more_than_the_old_and_new_bytes(chat, work, tool, form):
    lines = numbered(60_000, FORMS[form][2])
    places = [40_000] if tool == "edit_file" else [1, 30_000, 59_999]
    after = [f"    changed_{at}" if at in places else line for at, line in enumerate(lines)]
    arguments = {
        "edit_file": {"search": lines[40_000], "replace": after[40_000]},
        "apply_patch": {"diff": patch_of(lines, places)},
        "create_file": {"content": "\n".join([*after, ""])},
    }[tool]
    # What is loaded on first use is no part of it.
    await attempt(chat, work / "b.py", stored(lines[:50], form), "edit_file", search="_1 ", replace="_x ")
    data = stored(lines, form)
    (work / "a.py").write_bytes(data)
    chat.context.turn.seen["./a.py"] = sha256(data).hexdigest()
    tracemalloc.start()
    try:
        await chat.call(tool, path="a.py", **arguments)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (work / "a.py").read_bytes() == stored(after, form)
    assert peak < 5 * len(data)


@pytest.mark.parametrize("turns", [1, 3])
async def test_an_undo_holds_three_versions_at_most(tmp_path, work, turns):
    (work / "a.py").write_bytes(data := stored(numbered(60_000, "text"), "plain"))
    chats = [file_caller(tmp_path) for _ in range(turns)]
    for number, chat in enumerate(chats):
        await chat.call("edit_file", path="a.py", search=f"value_{number} ", replace="changed ")
    request = UndoRequest([chat.context.turn.generation_id for chat in chats], False, False, None, None)
    import whalepod.undo.selection  # noqa: F401 (loaded on first use)

    tracemalloc.start()
    try:
        await UndoStore(tmp_path / "home").undo(chats[0].context.roots, request)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (work / "a.py").read_bytes() == data
    assert peak < 3.5 * len(data)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("search", ["compute", "\n    value", "\n", "e"])
async def test_a_text_is_replaced_everywhere_section_by_section(chat, work, monkeypatch, form, search):
    monkeypatch.setattr(snapshot, "LARGE_BYTES", 0)
    monkeypatch.setattr(snapshot, "_PIECE_BYTES", 200)
    monkeypatch.setattr(everywhere, "_SECTION_BYTES", 500)
    lines = numbered(300, FORMS[form][2])
    old = "\n".join([*lines, ""])
    new = old.replace(search, "x\ny")
    text, (change,), data = await attempt(
        chat, work / "a.py", stored(lines, form), "edit_file", search=search, replace="x\ny", replaceAll=True
    )
    assert text == f"Edited ./a.py in {old.count(search)} places."
    assert data == new.replace("\n", FORMS[form][1]).encode(FORMS[form][0])
    assert patched_by(change.lines, old) == new
    moved = await chat.call("move_file", path="a.py", to="b.py")
    assert [patched_by(each.lines, was) for each, was in zip(moved.changes, ["", new], strict=True)] == [
        new,
        "",
    ]


def patched_by(diff, old):
    lines, rebuilt, done = split_lines(old), [], 0
    for hunk in diff.hunks if diff else ():
        assert hunk.old_start > done
        rebuilt += lines[done : hunk.old_start - 1]
        assert len(rebuilt) == hunk.new_start - 1
        rebuilt += split_lines(hunk.after)
        done = hunk.old_start - 1 + len(split_lines(hunk.before))
        assert "".join(lines[hunk.old_start - 1 : done]) == hunk.before
    return "".join(rebuilt + lines[done:])


def test_texts_compared_a_stretch_at_a_time_give_a_true_diff(monkeypatch):
    monkeypatch.setattr(diffs, "_STRETCH", 40)
    chance = random.Random(1)
    for _ in range(500):
        lines = [chance.choice(["\n", "a\n", f"{n}\n", f"line {n}\n"]) for n in range(chance.randrange(80))]
        edited = (chance.choices([line, "", f"{line}new\n", "x"], [20, 1, 1, 1])[0] for line in lines)
        old, new = "".join(lines), "".join(edited)
        assert replace(old, diffs.narrowed(old, new)) == new
        assert patched_by(diffs.line_diff("./f", old, new), old) == new
