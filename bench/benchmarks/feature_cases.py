"""What `features.py` times. Each function prepares a place for one size, and gives the steps to take."""

import json
import random
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import whalepod
from whalepod.workspace.binding import bind
from whalepod_bench.long_history import store_long_conversation
from whalepod_bench.simulator import Call, Reply, call


class Site(NamedTuple):
    work: Path
    home: Path
    runtime: whalepod.Runtime
    """For preparing. It is closed before the steps are taken."""
    play: Callable[[Sequence[Reply]], None]


class Turn(NamedTuple):
    replies: Sequence[Reply]
    proof: str
    """What its last request must hold."""
    schema: dict[str, Any] | None = None


class Query(NamedTuple):
    python: Callable[[whalepod.Runtime], Awaitable[object]]
    wire: dict[str, Any]
    command: Sequence[str] = ()


Steps = dict[str, Turn | Query]


def rounds(*calls: Call, proof: str) -> Turn:
    return Turn([Reply(calls=[each]) for each in calls], proof)


def plant(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def code(lines: int, name: str = "item") -> str:
    return "".join(f"    {name}_{n} = lookup(table, {n}, default=None)\n" for n in range(lines))


def token(number: int) -> str:
    return "ghp_" + random.Random(number).randbytes(18).hex()


async def masked_output(site: Site, lines: int) -> Steps:
    plant(site.work, {"log": "".join(f"{n} sent {token(n)} to the server\n" for n in range(lines))})
    return {"": rounds(call("run_terminal_command", command="cat log"), proof="sent [redacted] to")}


async def masked_diff(site: Site, lines: int) -> Steps:
    plant(site.work, {"keys.txt": "".join(f"old {token(n)}\nkept {n}\n" for n in range(lines))})
    edit = call("edit_file", path="keys.txt", search="old ", replace="new ", replaceAll=True)
    return {"": rounds(edit, proof=f"in {lines} places")}


async def secret_files(site: Site, count: int) -> Steps:
    for n in range(count):
        values = (f"DB{k}_PASSWORD={token(10 * n + k)[4:]}\n" for k in range(10))
        plant(site.work, {f"service{n}/.env": "".join(values)})
    plant(site.work, {"log": code(20_000) + token(3)[4:]})
    calls = call("run_terminal_command", command="cat log"), call("read_file", path="log")
    return {"": rounds(*calls, proof="None)\\n[redacted]")}


async def many_hits(site: Site, files: int) -> Steps:
    plant(site.work, {f"src/file{n}.py": code(50) for n in range(files)})
    return {
        "search": rounds(call("search_content", query="lookup", context=2), proof="default=None"),
        "find": rounds(call("find_files", pattern="**/*.py"), proof="./src/file"),
        "list": rounds(call("list_directory", path="src"), proof="file1"),
    }


async def notebook(site: Site, count: int) -> Steps:
    output = {"output_type": "stream", "name": "stdout", "text": code(20).splitlines(True)}
    cells = [
        {
            "cell_type": "code",
            "metadata": {},
            "outputs": [output],
            "source": code(10, f"c{n}").splitlines(True),
        }
        for n in range(count)
    ]
    plant(site.work, {"a.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=1)})
    edit = call("edit_file", path="a.ipynb", search="c50_3 =", replace="changed =")
    return {"": rounds(call("read_file", path="a.ipynb"), edit, proof="Edited ./a.ipynb")}


async def pdf(site: Site, pages: int) -> Steps:
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def entries(**fields: Any) -> DictionaryObject:
        return DictionaryObject({NameObject(f"/{name}"): value for name, value in fields.items()})

    writer, font = PdfWriter(), entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for n in range(pages):
        page, drawing = writer.add_blank_page(600, 800), ContentStream(None, None)
        lines = "".join(f"(Line {k} of page {n} says little of note) Tj 0 -14 Td " for k in range(40))
        drawing.set_data(f"BT /F 12 Tf 20 700 Td {lines} ET".encode())
        page.replace_contents(drawing)
        page.update(entries(Resources=entries(Font=entries(F=font))))
    writer.write(site.work / "a.pdf")
    return {
        "": rounds(
            call("read_file", path="a.pdf"), call("read_file", path="a.pdf", offset=99), proof="page 3"
        )
    }


async def kept_output(site: Site, lines: int) -> Steps:
    plant(site.work, {"log": code(lines)})
    calls = [call("run_terminal_command", command="cat log")]
    calls += (
        call("read_file", path="KEPT", offset=lines // 2),
        call("search_content", path="KEPT", query="m_3333 "),
    )
    return {"": rounds(*calls, proof="item_3333 =")}


async def coercion(site: Site, lines: int) -> Steps:
    inner = json.dumps({"file_path": "a.py", "Content": code(lines)}).replace("\\n", "\n")
    return {"": rounds(Call("create_file", json.dumps({"arguments": inner})), proof="Created ./a.py")}


async def repetition(site: Site, count: int) -> Steps:
    plant(site.work, {f"f{n}": f"file {n}" for n in range(count)})
    reads = [call("read_file", path=f"f{n}") for n in range(count)]
    return {"": Turn([Reply(calls=reads)] * 2, f"file {count - 1}")}


async def review(site: Site, files: int) -> Steps:
    plant(site.work, {f"src/f{n}.py": code(100) for n in range(files)})
    edits = [call("edit_file", path=f"src/f{n}.py", search="item_50 ", replace="x ") for n in range(files)]
    site.play([Reply(calls=edits)])
    chat = await site.runtime.new_conversation()
    assert len((await chat.run("Go")).changes) == files
    return {"list": changes(chat.id), "undo": undo(chat.id)}


async def hunks(site: Site, count: int) -> Steps:
    plant(site.work, {"a.py": "".join(f"old_{n} = 1\n{code(10, f'c{n}')}" for n in range(count))})
    site.play([Reply(calls=[call("edit_file", path="a.py", search="old_", replace="new_", replaceAll=True)])])
    chat = await site.runtime.new_conversation()
    await chat.run("Go")
    first, second, *_ = (await chat.changes())[0].hunks
    await chat.undo_all(hunks=[first.id])
    with (site.work / "a.py").open("a") as file:
        file.write("typed = True\n")
    return {"list": changes(chat.id), "revert one": undo(chat.id, hunks=[second.id])}


def changes(chat_id: str) -> Query:
    async def python(runtime: whalepod.Runtime) -> object:
        return await runtime.chat(chat_id).changes()

    return Query(python, {"type": "getChanges", "conversationId": chat_id})


def undo(chat_id: str, **which: Any) -> Query:
    async def python(runtime: whalepod.Runtime) -> object:
        return (await runtime.chat(chat_id).undo_all(**which)).reverted

    return Query(python, {"type": "undoConversation", "conversationId": chat_id, **which})


async def rules(site: Site, count: int) -> Steps:
    saved = [f"words:tool{n} run" for n in range(count)]
    plant(site.home, {"rules.json": json.dumps({bind([site.work]).uri: saved})})
    line = " && ".join(f"echo part{n} of the line" for n in range(count))
    return {
        "a line of as many commands": rounds(call("run_terminal_command", command=line), proof="Exit code 0"),
        "list": Query(lambda runtime: runtime.rules(), {"type": "getRules"}, ["rules"]),
    }


async def completion(site: Site, files: int) -> Steps:
    plant(site.work, {f"package{n // 1000}/module{n // 25}/handler_{n}.py": "" for n in range(files)})
    return {
        "": Query(
            lambda runtime: runtime.complete_path("hand49"), {"type": "completePath", "prefix": "hand49"}
        )
    }


async def skills(site: Site, count: int) -> Steps:
    for n in range(count):
        skill = f"---\nname: skill{n}\ndescription: Does task {n}. Use it when asked.\n---\n{code(50)}"
        plant(site.work, {f".agents/skills/skill{n}/SKILL.md": skill})
        plant(site.work, {f"part{n}/AGENTS.md": f"Rule {n}.\n", f"part{n}/a.py": "pass"})
    return {
        "load": rounds(call("load_skill", name="skill1"), proof="item_49"),
        "list": Query(lambda runtime: runtime.skills(), {"type": "getSkills"}),
        "instructions": Turn(
            [Reply(calls=[call("read_file", path=f"part{n}/a.py") for n in range(count)])], "Rule 1."
        ),
    }


async def subagents(site: Site, count: int) -> Steps:
    calls = [call("subagent", description=f"Part {n}", prompt=f"Look at part {n}") for n in range(count)]
    return {"": Turn([Reply(calls=calls)], "Seen.")}


async def hooks(site: Site, count: int) -> Steps:
    plant(site.work, {f"f{n}": f"file {n}" for n in range(count)})
    hook = [{"hooks": [{"type": "command", "command": "true"}]}]
    await site.runtime.save_settings({"hooks": {"PreToolUse": hook, "PostToolUse": hook}})
    edits = [call("edit_file", path=f"f{n}", search="file", replace="x") for n in range(count)]
    return {"": Turn([Reply(calls=edits)], f"Edited ./f{count - 1}")}


async def structured_output(site: Site, count: int) -> Steps:
    finding = {"type": "object", "properties": {"line": {"type": "integer"}, "problem": {"type": "string"}}}
    answer = json.dumps([{"line": n, "problem": "It is never read."} for n in range(count)])
    deltas = [answer[at : at + 200] for at in range(0, len(answer), 200)]
    return {"": Turn([Reply(deltas)], "problem", {"type": "array", "items": finding})}


async def export(site: Site, messages: int) -> Steps:
    chat_id = await store_long_conversation(site.runtime, "Long", messages)

    def query(format: Any) -> Query:
        async def python(runtime: whalepod.Runtime) -> object:
            return await runtime.chat(chat_id).export(format)

        wire = {"type": "exportConversation", "conversationId": chat_id, "format": format}
        return Query(python, wire, ["history", "export", chat_id, "--format", format])

    return {"markdown": query("markdown"), "json": query("json")}


async def history(site: Site, count: int) -> Steps:
    chats = [await store_long_conversation(site.runtime, f"Chat {n}", 20) for n in range(2 * count)]
    for chat_id in chats[:count]:
        await site.runtime.chat(chat_id).delete()

    async def search(runtime: whalepod.Runtime) -> object:
        return (await runtime.history("slice parser")).summaries

    async def empty(runtime: whalepod.Runtime) -> object:
        await runtime.empty_trash()
        return not await runtime.trash()

    return {
        "word search": Query(
            search, {"type": "getHistory", "query": "slice parser"}, ["history", "list", "slice"]
        ),
        "list the trash": Query(lambda runtime: runtime.trash(), {"type": "getTrash"}, ["history", "trash"]),
        "empty the trash": Query(empty, {"type": "emptyTrash"}, ["history", "erase", "--all"]),
    }


CASES: dict[Callable[[Site, int], Awaitable[Steps]], tuple[int, int]] = {
    masked_output: (3000, 30_000),
    masked_diff: (100, 1000),
    secret_files: (20, 200),
    many_hits: (500, 5000),
    notebook: (100, 1000),
    pdf: (20, 200),
    kept_output: (7000, 70_000),
    coercion: (300, 3000),
    repetition: (30, 300),
    review: (10, 1000),
    hunks: (150, 1500),
    rules: (10, 1000),
    completion: (5000, 50_000),
    skills: (10, 300),
    subagents: (8, 80),
    hooks: (10, 100),
    structured_output: (300, 3000),
    export: (1000, 10_000),
    history: (50, 500),
}
