"""The `whalepod` command, as a real process, on pipes and on a terminal."""

import contextlib
import json
import os
import shutil
import signal
import sys

import pytest
import trio

from tests.support.deepseek import PNG
from tests.support.harness import workspace_in
from tests.support.simulation import Reply, call, simulation
from tests.support.wire import connect, environment, serve

pytestmark = pytest.mark.slow
on_posix = pytest.mark.skipif(os.name != "posix", reason="Needs signals and a pseudo-terminal.")

WHALEPOD = [sys.executable, "-m", "whalepod_bridge"]
EDIT = [
    Reply("I see it.", calls=[call("edit_file", path="f", search="old", replace="new")]),
    Reply("Changed."),
]


async def whalepod(sim, tmp_path, *arguments, stdin=b"", **variables):
    done = await trio.run_process(
        [*WHALEPOD, *map(str, arguments)],
        cwd=workspace_in(tmp_path),
        env=environment(sim, tmp_path) | variables,
        stdin=stdin,
        capture_stdout=True,
        capture_stderr=True,
        check=False,
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


class Terminal:
    def __init__(self, process, stream):
        self.process, self.stream, self.shown = process, stream, ""

    async def expect(self, text):
        with trio.fail_after(60):
            while text not in self.shown:
                self.shown += (await self.stream.receive_some()).decode(errors="replace")
        before, _, self.shown = self.shown.partition(text)
        return before

    async def type(self, text):
        await self.stream.send_all(text.encode())


@contextlib.asynccontextmanager
async def terminal(sim, tmp_path, *arguments):
    ours, theirs = os.openpty()
    process = await trio.lowlevel.open_process(
        [*WHALEPOD, *arguments],
        cwd=workspace_in(tmp_path),
        env=environment(sim, tmp_path),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    try:
        async with trio.lowlevel.FdStream(ours) as stream:
            yield Terminal(process, stream)
    finally:
        process.kill()
        os.close(theirs)
        with trio.CancelScope(shield=True):
            await process.wait()


async def test_a_pipe_gets_just_the_answer_once_and_nothing_changes_unasked(tmp_path):
    work = workspace_in(tmp_path, {"f": "old\n"})
    async with simulation([Reply("Lost words", reasoning="Hm.", fault="drop"), *EDIT]) as sim:
        code, out, err = await whalepod(sim, tmp_path, "run", stdin="\ufeffCafé\r\n".encode())
    assert (code, out) == (3, "I see it.\nChanged.\n")
    assert "no one is there to ask" in err
    assert sim.chats[0].prompt.strip() == "Café"
    assert (work / "f").read_text() == "old\n"


async def test_a_conversation_is_resumed_listed_shown_and_exported(tmp_path):
    async with simulation([Reply("One."), Reply("Two.")]) as sim:
        _, out, _ = await whalepod(sim, tmp_path, "run", "--json", "First")
        conversation_id = json.loads(out.splitlines()[0])["conversationId"]
        assert (await whalepod(sim, tmp_path, "run", "--resume", conversation_id, "Second"))[:2] == (
            0,
            "Two.\n",
        )
        assert (await whalepod(sim, tmp_path, "history", "list", "second"))[1].startswith(conversation_id)
        assert "Two." in (await whalepod(sim, tmp_path, "history", "show", conversation_id))[1]
        exported = json.loads((await whalepod(sim, tmp_path, "history", "export", conversation_id))[1])
    assert [message["content"] for message in exported["messages"]] == ["First", "One.", "Second", "Two."]


@pytest.mark.parametrize(
    ("arguments", "variables", "code", "said"),
    [
        (["run", "Hi"], {"DEEPSEEK_API_KEY": "sk-wrong-wrong-wrong"}, 1, "key"),
        (["run", "--mode", "yolo", "Hi"], {}, 2, "invalid choice"),
        (["run", "--resume", "missing", "Hi"], {}, 2, "missing"),
        (["run", "--workspace", "nowhere", "Hi"], {}, 2, "not a folder"),
        (["run", "--attach", "nothing.png", "Hi"], {}, 2, "Cannot attach"),
        (["run"], {}, 2, "empty"),
        (["serve", "--max-concurrent", "17"], {}, 2, "maxConcurrent"),
        (["config", "maxConcurent", "3"], {}, 2, "no setting"),
    ],
)
async def test_failures_name_their_cause_and_set_the_exit_code(tmp_path, arguments, variables, code, said):
    async with simulation(refusals=["Authentication Fails"]) as sim:
        returned, _, err = await whalepod(sim, tmp_path, *arguments, **variables)
    assert (returned, said in err, "Traceback" in err, "wrong-wrong" in err) == (code, True, False, False), (
        err
    )


async def test_attachments_and_a_log_without_prompts(tmp_path):
    work = workspace_in(tmp_path, {"inside.txt": "inside words"})
    (work / "shot.txt").write_bytes(PNG)
    (tmp_path / "outside.png").write_text("outside words")
    attach = ["--attach", "inside.txt", "--attach", "shot.txt", "--attach", "../outside.png"]
    async with simulation() as sim:
        code, _, err = await whalepod(
            sim, tmp_path, "run", *attach, "--log", tmp_path / "log", "private words"
        )
    assert code == 0, err
    assert all(text in sim.chats[0].raw for text in (b"inside words", b"outside words", b'"file_id"'))
    assert not [
        p for p in (tmp_path / "home").rglob("*") if p.is_file() and b"outside words" in p.read_bytes()
    ]
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert all(line["conversationId"] and line["generationId"] and line["clientRequestId"] for line in lines)
    assert lines[-1]["event"] == "streamDone"
    assert "words" not in str(lines)


async def test_config_login_and_doctor(tmp_path):
    def reads_the_word(request):
        return (
            Reply(request.results[0]) if request.round else Reply(calls=[call("read_file", path="word.txt")])
        )

    async with simulation(reads_the_word, refusals=["Authentication Fails"]) as sim:
        assert (await whalepod(sim, tmp_path, "config", "searchEngine", "deepseek"))[:2] == (0, "deepseek\n")
        code, out, _ = await whalepod(sim, tmp_path, "doctor")
        marks = {line.split()[1]: line.split()[0] for line in out.splitlines()}
        assert marks.pop("sandbox") == ("ok" if shutil.which("bwrap") else "note")
        assert (code, list(marks.values())) == (0, ["ok"] * 7), out
        code, out, _ = await whalepod(sim, tmp_path, "doctor", DEEPSEEK_API_KEY="sk-wrong-wrong-wrong")
        assert (code, "FAIL endpoint" in out) == (1, True)
        code, _, err = await whalepod(sim, tmp_path, "login", stdin=f"{sim.key}\n".encode())
        assert (code, "no keyring" in err) == (1, True)


async def test_top_shows_the_actor_tree(tmp_path):
    workspace_in(tmp_path, {"f": "old\n"})
    async with simulation(EDIT) as sim, serve(sim, tmp_path) as served, connect(served) as client:
        await client.prompt("Go")
        await client.until("toolCallConfirmationRequired")
        _, out, _ = await whalepod(sim, tmp_path, "top", served.page)
    assert all(text in out for text in ("1/8 slots", "waiting_user", "tool call edit_file", "write lock")), (
        out
    )


@on_posix
async def test_a_terminal_is_shown_the_diff_and_asked_and_escapes_stay_text(tmp_path):
    work = workspace_in(tmp_path, {"f": "old\n"})
    async with (
        simulation([EDIT[0], Reply("Sly \x1b[2J text")]) as sim,
        terminal(sim, tmp_path, "run", "Go") as screen,
    ):
        assert "+new" in await screen.expect("what to do instead")
        await screen.type("y\n")
        await screen.expect("\\x1b[2J")
        assert await screen.process.wait() == 0
    assert (work / "f").read_text() == "new\n"


@on_posix
async def test_ctrl_c_stops_the_turn_and_stores_it(tmp_path):
    async with (
        simulation([Reply("Half way", gate=trio.Event(), after=1)]) as sim,
        terminal(sim, tmp_path, "run", "Go") as screen,
    ):
        await screen.expect("Half")
        screen.process.send_signal(signal.SIGINT)
        assert await screen.process.wait() == 130
    (stored,) = (tmp_path / "home/history").glob("*.json")
    assert json.loads(stored.read_text())["messages"][1]["generationStatus"] == "cancelled"


def touch_what_is_named(request):
    if request.round:
        return Reply("Done.")
    return Reply(calls=[call("run_terminal_command", command=f"touch ./{request.prompt}")])


@on_posix
async def test_a_rule_chosen_on_a_terminal_is_listed_unused_in_a_pipe_and_revoked(tmp_path):
    async with simulation(touch_what_is_named) as sim:
        async with terminal(sim, tmp_path, "run", "a") as tty:
            offers = await tty.expect("what to do instead: ")
            assert "exactly the command `touch ./a` in ./: [a] here, [w] in this workspace" in offers
            assert "starts with `touch`: [a2] here, [w2] in this workspace" in offers
            await tty.type("w2\n")
            await tty.expect("--resume")
        _, listing, _ = await whalepod(sim, tmp_path, "rules")
        rule_id, rest = listing.split(maxsplit=1)
        assert rest == "workspace     any command or job that starts with `touch`\n"

        await whalepod(sim, tmp_path, "run", "b")
        await whalepod(sim, tmp_path, "run", "--allow", "touch", "c")
        assert sorted(path.name for path in (tmp_path / "work").iterdir()) == ["a", "c"]
        assert await whalepod(sim, tmp_path, "rules", "revoke", rule_id) == (0, "", "No rules are left.\n")
