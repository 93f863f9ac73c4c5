"""Resent prompts, retries and the trash, over the wire and on the command line."""

import sys

import pytest
import trio

from tests.support.api import files_in, ids, load, served, turn
from tests.support.harness import runtime_on, workspace_in
from tests.support.simulation import Reply, simulation
from tests.support.wire import connect, environment, serve


def echo(request):
    return Reply(f"On {request.prompt}.")


async def test_a_first_prompt_that_is_resent_after_a_restart_runs_once(tmp_path):
    workspace_in(tmp_path)
    kept, deleted = ({"clientRequestId": name, "text": "Hello"} for name in ("kept", "deleted"))
    async with simulation(echo) as sim:
        async with served(sim, tmp_path) as (_, client):
            for prompt in (kept, deleted):
                chat = (await client.ask("sendMessage", **prompt))["conversationId"]
                await client.until("streamDone", conversationId=chat)
            await client.ask("deleteConversation", conversationId=chat)
            chat = client.matching("messageQueued")[0]["conversationId"]
        async with served(sim, tmp_path) as (_, client):
            again = await client.ask("sendMessage", **kept)
            assert (again["conversationId"], again["position"]) == (chat, 0)
            assert "was deleted" in (await client.ask("sendMessage", **deleted))["error"]
            assert len(sim.chats) == 2
        async with served(sim, tmp_path) as (_, client):
            other = await client.ask("sendMessage", clientRequestId="kept", text="A script's next run")
            assert (other["conversationId"] != chat, other["position"]) == (True, 1)


async def test_a_prompt_that_is_resent_after_a_retry_dropped_its_turn_runs_once(tmp_path):
    workspace_in(tmp_path)
    async with simulation(echo) as sim, served(sim, tmp_path) as (_, client):
        first = await turn(client, "one")
        prompt = {"clientRequestId": "two", "text": "two", "conversationId": first["conversationId"]}
        await client.ask("sendMessage", **prompt)
        await client.ending(await client.until("generationAccepted", clientRequestId="two"))
        await client.ask("retryGeneration", clientRequestId="retry", **ids(first))
        await client.ending(await client.until("generationAccepted", clientRequestId="retry"))
        assert (await client.ask("sendMessage", **prompt))["position"] == 0


@pytest.mark.parametrize("says_what_it_saw", [False, True])
async def test_a_retry_needs_a_client_that_has_seen_the_later_turns(tmp_path, says_what_it_saw):
    workspace_in(tmp_path)
    async with simulation(echo) as sim, serve(sim, tmp_path) as server:
        async with connect(server) as client:
            first = await turn(client, "one")
            later = await turn(client, "two", conversationId=(chat := first["conversationId"]))
        async with connect(server) as client:
            retry = {"clientRequestId": "retry", **ids(first)}
            if says_what_it_saw:
                await load(client, chat)
                retry["seen"] = []
            assert (await client.ask("retryGeneration", **retry)).get("code") == "busy"
            if says_what_it_saw:
                retry["seen"] = [later["generationId"]]
            else:
                await load(client, chat)
            assert (await client.ask("retryGeneration", **retry))["type"] == "messageQueued"
            trash_id = (await client.until("conversationRewound"))["trashId"]
            (entry,) = (await client.ask("getTrash"))["entries"]
            assert (entry["conversation"]["id"], entry["rewoundFrom"]) == (trash_id, chat)
            await (
                client.ask("emptyTrash")
                if says_what_it_saw
                else client.ask("eraseConversation", conversationId=trash_id)
            )
            assert (await client.ask("restoreConversation", conversationId=trash_id))["code"] == "not_found"


async def test_the_command_line_deletes_lists_restores_and_erases(tmp_path):
    async def history(*arguments):
        command = [sys.executable, "-m", "whalepod_bridge", "history", *arguments]
        done = await trio.run_process(command, env=environment(sim, tmp_path), capture_stdout=True)
        return done.stdout.decode()

    async with simulation(echo) as sim:
        async with runtime_on(sim, tmp_path) as r:
            await (first := await r.start("one")).wait()
            await (await first.chat.retry(first.generation_id, "edited")).wait()
        await history("delete", first.chat.id)
        deleted, retried = (line.split() for line in (await history("trash")).splitlines())
        assert (deleted[3:], retried[3:]) == (["deleted", "work", "edited"], ["retried", "work", "one"])
        await history("restore", retried[0])
        await history("erase", "--all")
    assert list(files_in(tmp_path / "home")) == [f"history/{retried[0]}.json"]
