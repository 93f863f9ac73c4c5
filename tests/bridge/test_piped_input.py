"""`whalepod run PROMPT` with something on its standard input."""

import os
import subprocess

import pytest
import trio

from tests.bridge.test_cli import WHALEPOD, on_posix, whalepod
from tests.support.harness import workspace_in
from tests.support.simulation import Reply, simulation
from tests.support.wire import environment

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("piped", "sent"),
    [
        (b"+added\n```\n", "Review this\n\n````\n+added\n```\n````"),
        ("+caf\xe9\r\n".encode("utf-16"), "Review this\n\n```\n+caf\xe9\n```"),
        (b"", "Review this"),
    ],
)
async def test_piped_text_follows_the_prompt(tmp_path, piped, sent):
    async with simulation(Reply("Fine.")) as sim:
        code, _, err = await whalepod(sim, tmp_path, "run", "Review this", stdin=piped)
    assert (code, "Standard input" in err) == (0, False)
    assert sim.chats[-1].prompt.endswith(sent)


async def test_what_is_not_text_is_refused_and_nothing_is_sent(tmp_path):
    async with simulation() as sim:
        code, _, err = await whalepod(sim, tmp_path, "run", "Review this", stdin=bytes(range(256)) * 9)
    assert (code, "is not text" in err, sim.chats) == (2, True, [])


@on_posix
@pytest.mark.parametrize("blocking", [True, False])
async def test_a_silent_pipe_is_given_up_with_a_warning(tmp_path, blocking):
    theirs, ours = os.pipe()
    os.set_blocking(theirs, blocking)
    with os.fdopen(theirs), os.fdopen(ours, "w"):
        async with simulation(Reply("Fine.")) as sim:
            code, out, err = await whalepod(sim, tmp_path, "run", "Hello", stdin=theirs)
    assert (code, out, "only the prompt is sent" in err) == (0, "Fine.\n", True)


@on_posix
@pytest.mark.parametrize("redirection", ["<&-", "0>/dev/null"])
async def test_an_input_that_is_closed_or_cannot_be_read_is_empty(tmp_path, redirection):
    async with simulation(Reply("Fine.")) as sim:
        done = await trio.run_process(
            ["sh", "-c", f'"$@" run Hello {redirection}', "sh", *WHALEPOD],
            cwd=workspace_in(tmp_path),
            env=environment(sim, tmp_path),
            capture_stdout=True,
            stderr=subprocess.DEVNULL,
        )
    assert done.stdout == b"Fine.\n"
