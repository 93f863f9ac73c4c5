import asyncio
import base64
import functools
import json
import logging

import acp
import psutil
import pytest
from acp import schema

from tests.support.acp import SILENCE, editor_on, plain
from tests.support.deepseek import PNG
from tests.support.mcp_server import Fake
from tests.support.simulation import Call, Reply, call, simulation_in_thread
from whalepod_bridge.acp.updates import TAKEN_BACK


def on_asyncio(test):
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return functools.update_wrapper(run, test)


@pytest.fixture(autouse=True)
def the_sdk_accepts_every_message(caplog):
    yield
    assert not [
        each for each in caplog.get_records("call") if "ValidationError" in logging.Formatter().format(each)
    ]


def edit(old, new):
    return Reply(calls=[call("edit_file", path="a.py", search=old, replace=new)])


@on_asyncio
async def test_a_turn_with_an_approval_then_a_cancel_then_a_reload(tmp_path):
    script = {
        "Change x": [
            Reply("Reading.", reasoning="Look first.", calls=[Call("read_file", '{"path": "a.py"}', "same")]),
            Reply(calls=[Call("edit_file", edit("x = 1", "x = 2").calls[0].arguments, "same")]),
            Reply(" Changed."),
        ],
        "Ramble": Reply(" On and on", fault="stall"),
        "Go on": Reply("Back again."),
    }
    with simulation_in_thread(script) as sim:
        async with editor_on(sim, tmp_path, {"a.py": "# a\nx = 1\n"}) as editor:
            session, path = await editor.new(), str(editor.work / "a.py")
            editor.answers.append("allow")
            assert await editor.say(session, "Change x") == "end_turn"
            diff = {"type": "diff", "path": path, "oldText": "# a\nx = 1\n", "newText": "# a\nx = 2\n"}
            assert editor.questions[0]["content"] == [diff]
            assert (editor.work / "a.py").read_text() == "# a\nx = 2\n"
            live = editor.cards
            assert [(card["kind"], card["status"], card["locations"][0]["path"]) for card in live] == [
                ("read", "completed", path),
                ("edit", "completed", path),
            ]
            assert live[1]["content"] == [diff]
            assert editor.of("usage_update")[0]["cost"]["amount"] > 0

            rambling = asyncio.create_task(editor.say(session, "Ramble"))
            await editor.until(lambda: editor.text().endswith("On and on"))
            await editor.agent.cancel(session)
            assert await rambling == "cancelled"

        async with editor_on(sim, tmp_path) as editor:
            (listed,) = (await editor.agent.list_sessions(cwd=str(editor.work))).sessions
            assert (listed.session_id, listed.title, listed.cwd) == (session, "Change x", str(editor.work))
            assert (await editor.agent.list_sessions(cwd=str(tmp_path))).sessions == []
            await editor.agent.load_session(cwd=str(editor.work), session_id=session, mcp_servers=[])
            assert editor.text("user_message_chunk") == "Change xRamble"
            assert editor.text("agent_thought_chunk") == "Look first."
            assert editor.text() == "Reading. Changed. On and on"
            assert [(card["toolCallId"], card["content"]) for card in editor.cards] == [
                (card["toolCallId"], card["content"]) for card in live
            ]
            assert await editor.say(session, "Go on") == "end_turn"
            assert b"Look first." in sim.chats[-1].raw
            await editor.agent.delete_session(session)
            assert (await editor.agent.list_sessions()).sessions == []


@on_asyncio
async def test_only_an_offered_yes_approves_and_always_is_remembered(tmp_path):
    def script(request):
        return (
            Reply("Done.")
            if request.round
            else Reply(calls=[call("create_file", path=request.prompt, content="")])
        )

    with simulation_in_thread(script) as sim:
        async with editor_on(sim, tmp_path) as editor:
            session = await editor.new()
            for answer in ("reject", "yes please", acp.RequestError.internal_error()):
                editor.answers.append(answer)
                assert await editor.say(session, "no.txt") == "end_turn"
            editor.answers.append(None)
            assert await editor.say(session, "no.txt") == "cancelled"

            asking = asyncio.create_task(editor.say(session, "no.txt"))
            await editor.until(lambda: len(editor.questions) == 5)
            await editor.agent.cancel(session)
            assert await asking == "cancelled"
            assert [card["status"] for card in editor.cards] == ["failed"] * 5

        async with editor_on(sim, tmp_path) as editor:
            session = await editor.new()
            editor.answers += ["conversation", "workspace", "workspace"]
            for name in "ab":
                await editor.say(session, name)
            for name in "cd":
                await editor.say(await editor.new(), name)
            await editor.say(session, ".env")
            assert [len(question["options"]) for question in editor.questions] == [6, 6, 2]
            assert sorted(path.name for path in editor.work.iterdir()) == list("abcd")


@on_asyncio
async def test_a_new_and_a_deleted_file_show_as_diffs(tmp_path):
    text = "a\n--- b"
    calls = [call("create_file", path="n.txt", content=text), call("delete_file", path="n.txt")]
    with simulation_in_thread([Reply(calls=calls)]) as sim:
        async with editor_on(sim, tmp_path) as editor:
            editor.answers += ["allow", "allow"]
            await editor.say(await editor.new(), "Go")
    diffs = [(diff.get("oldText"), diff["newText"]) for card in editor.cards for diff in card["content"]]
    assert diffs == [(None, text), (text, "")]
    assert [card["locations"][0]["line"] for card in editor.cards] == [1, 1]


@on_asyncio
async def test_modes_and_models_belong_to_one_session(tmp_path):
    with simulation_in_thread([edit("1", "2")]) as sim:
        async with editor_on(sim, tmp_path, {"a.py": "1\n"}) as editor:
            session = await editor.new()
            await asyncio.gather(
                editor.agent.set_session_mode(session_id=session, mode_id="plan"),
                editor.agent.set_config_option("model", session, "deepseek-v4-pro"),
                editor.agent.set_config_option("effort", session, "max"),
            )
            with pytest.raises(acp.RequestError, match="must be one of: plan, default"):
                await editor.agent.set_session_mode(session_id=session, mode_id="yolo")
            await editor.say(session, "Go")
            assert (editor.questions, editor.cards[0]["status"]) == ([], "failed")
            assert sim.chats[-1].body["model"] == "deepseek-v4-pro"
            again = await editor.agent.resume_session(session, str(editor.work))
            assert [each.current_value for each in again.config_options] == ["plan", "deepseek-v4-pro", "max"]
            fresh = await editor.agent.new_session(cwd=str(editor.work), mcp_servers=[])
            assert fresh.modes.current_mode_id == "default"


@on_asyncio
async def test_a_session_works_in_the_folders_that_the_editor_names(tmp_path):
    def script(request):
        return Reply("Done.") if request.round else Reply(calls=[call("read_file", path=request.prompt)])

    (other := tmp_path / "other").mkdir()
    (other / "a.py").write_text("elsewhere")
    with simulation_in_thread(script) as sim:
        async with editor_on(sim, tmp_path, {"a.py": "here"}) as editor:
            session = await editor.new()
            await editor.say(session, "a.py")
            assert sim.chats[-1].results == ["here"]
            await editor.agent.resume_session(session, str(editor.work), additional_directories=[str(other)])
            await editor.say(session, "other/a.py")
            assert sim.chats[-1].results == ["elsewhere"]
            assert editor.cards[-1]["locations"] == [{"path": str(other / "a.py")}]
            (listed,) = (await editor.agent.list_sessions(cwd=str(editor.work))).sessions
            assert listed.additional_directories == [str(other)]


@on_asyncio
async def test_prompts_carry_images_resources_and_links(tmp_path):
    (outside := tmp_path / "outside.txt").write_text("not for the model")
    with simulation_in_thread() as sim:
        async with editor_on(sim, tmp_path, {"my file.py": "one\nsecond line\nthird line\n"}) as editor:
            await editor.say(
                await editor.new(),
                "Compare ",
                schema.ResourceContentBlock(
                    name="my file.py", uri=(editor.work / "my file.py").as_uri() + "#L2:2"
                ),
                " with",
                schema.EmbeddedResourceContentBlock(
                    resource={"uri": "zed:///terminal", "text": "a stack trace"}
                ),
                schema.ResourceContentBlock(name="outside", uri=outside.as_uri()),
                schema.ImageContentBlock(data=base64.b64encode(PNG).decode(), mime_type="image/png"),
            )
    sent = sim.chats[-1].raw.decode()
    assert f"Compare ./my file.py:2-2 with zed:///terminal {outside.as_uri()} [image 3]" in sent
    assert "second line" in sent
    assert "a stack trace" in sent
    assert "third line" not in sent
    assert "not for the model" not in sent
    assert len(sim.files.uploads) == 1


@on_asyncio
async def test_retries_and_failures_are_told_as_they_are(tmp_path):
    script = {
        "Retry": [Reply("Half an ans", fault="drop"), Reply("A whole answer.")],
        "Pay": Reply(fault=402),
        "Key": Reply(fault=401),
    }
    with simulation_in_thread(script, risky="Forbidden words") as sim:
        async with editor_on(sim, tmp_path) as editor:
            assert await editor.say(await editor.new(), "Retry") == "end_turn"
            assert editor.text() == f"Half an ans\n\n{TAKEN_BACK}\n\nA whole answer."
            assert await editor.say(await editor.new(), "Forbidden words") == "refusal"
            for prompt, number, code in [("Pay", -32603, "no_balance"), ("Key", -32000, "bad_key")]:
                with pytest.raises(acp.RequestError) as caught:
                    await editor.say(await editor.new(), prompt)
                assert (caught.value.code, caught.value.data) == (number, {"code": code})


@on_asyncio
async def test_the_spending_limit_is_put_as_a_permission(tmp_path):
    def script(request):
        return Reply(reasoning=["word " * 3000], calls=[call("read_file", path=f"{request.round}")])

    (tmp_path / "home").mkdir()
    (tmp_path / "home/settings.json").write_text(json.dumps({"spendingLimitUsd": 0.001}))
    with simulation_in_thread(script) as sim:
        async with editor_on(sim, tmp_path) as editor:
            editor.answers += ["allow", "reject"]
            assert await editor.say(await editor.new(), "Go") == "max_turn_requests"
    assert [card["status"] for card in editor.cards if "cost" in card["title"]] == ["completed", "failed"]
    assert len(sim.chats) == 2


@on_asyncio
async def test_unsaved_text_is_read_and_kept_but_a_lagging_buffer_blocks_nothing(tmp_path):
    script = {
        "Twice": [edit("1", "2"), edit("2", "3")],
        "Unsaved": [Reply(calls=[call("read_file", path="a.py")]), edit("3", "4")],
    }
    with simulation_in_thread(script) as sim:
        async with editor_on(sim, tmp_path, fs={"readTextFile": True}) as editor:
            (path := editor.work / "a.py").write_bytes(b"\xef\xbb\xbfx = 1\r\ny = 0\r\n")
            session = await editor.new()
            editor.answers.append("conversation")
            editor.buffers[str(path)] = "x = 1\ny = 0"
            await editor.say(session, "Twice")
            editor.buffers[str(path)] = "x = 3\ny = 0  # typing"
            await editor.say(session, "Unsaved")
    assert "# typing" in sim.chats[-2].results[0]
    assert "unsaved changes" in sim.chats[-1].results[0]
    assert path.read_bytes() == b"\xef\xbb\xbfx = 3\r\ny = 0\r\n"


@on_asyncio
async def test_a_file_that_the_editor_does_not_answer_for_is_not_changed(tmp_path):
    edit = Reply(calls=[call("edit_file", path="a.py", search="1", replace="2")])
    with simulation_in_thread([edit]) as sim:
        async with editor_on(sim, tmp_path, {"a.py": "x = 1\n"}, fs={"readTextFile": True}) as editor:
            editor.buffers[str(path := editor.work / "a.py")] = SILENCE
            editor.answers.append("allow")
            await editor.say(await editor.new(), "Go")
            editor.buffers.clear()
    assert "unsaved changes" in sim.chats[-1].results[0]
    assert path.read_text() == "x = 1\n"


@pytest.mark.parametrize("terminal", [True, False])
@on_asyncio
async def test_commands_run_in_the_editors_terminal_if_it_has_one(tmp_path, terminal):
    script = {
        "Sum": [Reply(calls=[call("run_terminal_command", command="echo sum $((40 + 2))")])],
        "Sleep": [Reply(calls=[call("run_terminal_command", command="echo $$ > pid; sleep 600")])],
    }
    with simulation_in_thread(script) as sim:
        async with editor_on(sim, tmp_path, terminal=terminal) as editor:
            await editor.new()
            session, pid = await editor.new(), editor.work / "pid"
            editor.answers += ["allow", "allow"]
            await editor.say(session, "Sum")
            assert "sum 42" in sim.chats[-1].results[0]
            sleeping = asyncio.create_task(editor.say(session, "Sleep"))
            await editor.until(lambda: pid.exists() and pid.read_text())
            await editor.agent.cancel(session)
            assert await sleeping == "cancelled"
            assert not psutil.pid_exists(int(pid.read_text()))
            await editor.until(lambda: len(editor.released) == 2 * terminal)
    card = editor.cards[0]
    assert (card["kind"], card["title"]) == ("execute", "echo sum $((40 + 2)) (full rights)")
    if terminal:
        assert card["content"] == [{"type": "terminal", "terminalId": f"{session} 0"}]
    assert "sum 42" in (editor.released[0] if terminal else card["content"][0]["content"]["text"])


@on_asyncio
async def test_the_editors_mcp_servers_serve_their_session_until_it_closes(tmp_path):
    fake = Fake(tmp_path / "fake")
    servers = [
        schema.McpServerStdio(name="fake", env=[{"name": "CITY", "value": "Lima"}], **fake.entry()),
        schema.McpServerStdio(name="typo", command="no-such-program", args=[], env=[]),
    ]
    with simulation_in_thread({"Look": [Reply(calls=[call("mcp__fake__look")])], "Hi": []}) as sim:
        async with editor_on(sim, tmp_path) as editor:
            session = await editor.new(mcp_servers=servers)
            await editor.until(lambda: len(fake.heard("tools/list")) == 3)
            editor.answers.append("allow")
            await editor.say(session, "Look")
            assert '"CITY": "Lima"' in sim.chats[-1].results[0]
            assert "'no-such-program' is neither on the PATH" in editor.text()
            await editor.say(await editor.new(), "Hi")
            assert "mcp__fake__look" not in sim.chats[-1].tools
            await editor.agent.close_session(session)
            await editor.until(lambda: not psutil.pid_exists(fake.pids[0]))


@on_asyncio
async def test_without_a_key_the_editor_learns_how_to_log_in(tmp_path):
    # No prompt is sent, so nothing ever connects to this address.
    env = {"DEEPSEEK_API_KEY": "", "DEEPSEEK_BASE_URL": "https://model.invalid"}
    with simulation_in_thread() as sim:
        async with editor_on(sim, tmp_path, env=env, auth={"terminal": True}) as editor:
            (method,) = map(plain, editor.hello.auth_methods)
            assert (method["type"], method["args"]) == ("terminal", ["--login"])
            for attempt in (editor.new, lambda: editor.agent.authenticate(method["id"])):
                with pytest.raises(acp.RequestError, match="whalepod login") as caught:
                    await attempt()
                assert caught.value.code == -32000


@on_asyncio
async def test_an_editor_is_offered_each_scope(tmp_path):
    script = {name: [Reply(calls=[call("run_terminal_command", command=f"touch ./{name}")])] for name in "xz"}
    with simulation_in_thread(script) as sim:
        async with editor_on(sim, tmp_path) as editor:
            session = await editor.new()
            editor.answers.append("conversation:words")
            for name in "xz":
                await editor.say(session, name)
            (question,) = editor.questions
            always = ["conversation", "workspace", "conversation:words", "workspace:words"]
            assert question["options"] == ["allow", *always, "reject"]
            assert (editor.work / "z").exists()
