"""A real `kill -9` in the middle of a merge leaves all of it or none. WHALEPOD_KILLS sets how many."""

import os
import random

import pytest
import trio

from tests.support.api import calling, served, turn
from tests.support.api import shell as command
from tests.support.harness import eventually
from tests.support.isolated import IDENTITY, git_state
from tests.support.repository import own_home, repository, shell, tree, write
from tests.support.simulation import simulation

__all__ = ["own_home"]
pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="It needs a POSIX shell.")]

FILES = 150
WORK = calling(
    command(f"for n in $(seq 100 {99 + FILES}); do echo new >> f$n; done; rm gone; mkdir d; touch d/x")
)
MOMENTS = ["writing", "pre-commit", "post-commit"]
"""After these, each kill comes at a random moment."""


@pytest.mark.parametrize("seed", range(int(os.environ.get("WHALEPOD_KILLS", "4"))))
async def test_the_next_start_completes_or_reverts_it(tmp_path, seed):
    dice, moment = random.Random(seed), dict(enumerate(MOMENTS)).get(seed)
    files = {f"f{100 + n}": "old\n" for n in range(FILES)}
    work = repository(tmp_path / "work", files | {"gone": "", "mine": ""}, IDENTITY)
    shell(work, "echo staged >> mine; git add mine; echo unstaged >> mine")
    if moment in MOMENTS[1:]:
        write(work, {f".git/hooks/{moment}": "#!/bin/sh\nrm $0; touch ../hooked; sleep 600\n"})
        (work / ".git/hooks" / moment).chmod(0o755)
    before = tree(work), git_state(work)

    async with simulation(WORK) as sim:
        async with served(sim, tmp_path, "--mode", "full-access") as (process, client):
            chat = {"conversationId": (await turn(client, "Work", isolated=True))["conversationId"]}
            await client.send("mergeConversation", **chat, commit=True)
            if moment in MOMENTS[1:]:
                await eventually((tmp_path / "hooked").exists)
            else:
                await eventually(lambda: not (work / "gone").exists())
                await trio.sleep(0 if moment else dice.uniform(0, 1))
            process.kill()
        if moment == "pre-commit":  # As a kill leaves them, if it comes just before a file gets its name.
            write(work, {".whalepod-0123456789ab.tmp": "new\n", "d/.whalepod-ba9876543210.tmp": ""})

        async with served(sim, tmp_path) as (_, client):
            landed = shell(work, "git rev-list --count HEAD") == "2\n"
            assert landed == (moment == "post-commit") or moment not in MOMENTS[1:]
            if not landed:
                assert (tree(work), git_state(work)) == before
            again = await client.ask("mergeConversation", **chat, commit=True)
            assert (again["status"], len(again["paths"])) == ("merged", 0 if landed else FILES + 2)
            assert shell(work, "git status --porcelain; git rev-list --count HEAD") == "MM mine\n2\n"
            assert (await client.ask("undoMerge", **chat))["status"] == "undone"
            assert (tree(work), git_state(work)) == before
