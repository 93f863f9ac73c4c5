"""What the manual of 0.1.0 taught keeps working. Mend the product, not these tests."""

import json
import re
from inspect import signature
from pathlib import Path

import pytest
from trio_websocket import open_websocket_url

import whalepod
from tests.support.flavours import finish, start_python, workspace_in
from tests.support.simulation import Reply, call, simulation, simulation_in_thread
from tests.support.wire import serve

PROGRAMS = (Path(__file__).parent / "released_programs.txt").read_text().split("# ---\n")

# What a program may pass or unpack by position.
ORDERS = {
    "Attachment": "kind name id media_type size start_line end_line",
    "Choices": "model effort mode",
    "Decision": "approved always note",
    "Outcome": "status text error error_code usage changes saved",
    "ApprovalRequest": "conversation_id generation_id tool arguments question",
    "Settings": "base_url model effort mode max_concurrent output_reserve spending_limit_usd "
    "auto_context search_engine searxng_url language models mcp_servers",
}


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_its_programs_run(tmp_path, program):
    arguments, expected = [], "An answer.\n"
    if "def test_" in program:
        (workspace_in(tmp_path) / "test_it.py").write_text(program)
        arguments = ["-m", "pytest", "-q", "-o", "trio_mode=true", f"--basetemp={tmp_path / 'inner'}"]
        program, expected = None, "1 passed"
    with simulation_in_thread(Reply("An answer.")) as sim:
        status, output = finish(start_python(sim, tmp_path, *arguments, source=program))
    assert (status, expected in output) == (0, True), output


@pytest.mark.parametrize("name", ORDERS)
def test_new_fields_come_after_the_old(name):
    old = ORDERS[name].split()
    assert list(signature(getattr(whalepod, name)).parameters)[: len(old)] == old


async def test_a_client_of_its_protocol_approves_an_edit_reads_the_diff_and_undoes_it(tmp_path):
    work = workspace_in(tmp_path)
    script = [Reply(calls=[call("create_file", path="b.py", content="y = 2\n")]), Reply("Made.")]
    async with simulation(script) as sim, serve(sim, tmp_path) as server:
        headers = [(b"Authorization", f"Bearer {server.token}".encode())]
        async with open_websocket_url(server.url, extra_headers=headers) as socket:

            async def ask(type, until, **fields):
                await socket.send_message(json.dumps({"type": type, **fields}))
                while (frame := json.loads(await socket.get_message()))["type"] != until:
                    assert not re.search("Error|Rejected", frame["type"]), frame
                return frame

            await ask("initializeProtocol", "protocolReady", protocolVersion=5)
            asked = await ask("sendMessage", "toolCallConfirmationRequired", clientRequestId="r1", text="Go")
            [question], turn = asked["toolCalls"], {"generationId": asked["generationId"]}
            assert question["canAlwaysAllow"]
            assert "+y = 2\n" in question["preview"]["diff"]
            answer = {"toolCallId": question["id"], "action": "execute", "always": "conversation"}
            done = await ask("executeToolCall", "streamDone", **turn, **answer)
            assert (done["status"], done["saved"]) == ("completed", True)
            [listed] = (await ask("getHistory", "history"))["conversations"]
            loaded = await ask("loadConversation", "conversationLoaded", id=listed["id"])
            [change] = loaded["conversation"]["messages"][1]["toolCalls"][0]["changes"]
            assert change["diff"] == "--- /dev/null\n+++ b/b.py\n@@ -0,0 +1,1 @@\n+y = 2\n"
            undone = await ask("undoGeneration", "undoResult", conversationId=listed["id"], **turn)
    assert (undone["reverted"], (work / "b.py").exists()) == (["./b.py"], False)
