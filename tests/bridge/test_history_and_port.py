"""Searching from the command line, refused settings, and the port of a restarted `serve`."""

import json
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
import trio

from tests.bridge.test_cli import WHALEPOD, whalepod
from tests.support.harness import workspace_in
from tests.support.simulation import Reply, simulation
from tests.support.wire import environment

pytestmark = pytest.mark.slow(seconds=5)


async def test_history_takes_several_words_and_shows_where_they_are(tmp_path):
    async with simulation([Reply("The cache holds parsers.")]) as sim:
        await whalepod(sim, tmp_path, "run", "Explain the build")
        _, listed, excerpts = await whalepod(sim, tmp_path, "history", "list", " PARSERS ", "build")
        assert listed.endswith("Explain the build\n")
        assert excerpts.strip() == "The cache holds parsers."
        _, listed, _ = await whalepod(sim, tmp_path, "history", "list", "parsers", "lexers")
        assert listed == ""


async def test_a_refused_setting_says_what_would_do(tmp_path):
    async with simulation([]) as sim:
        status, _, said = await whalepod(sim, tmp_path, "config", "spendingLimitUsd", "0")
    assert status != 0
    assert "spendingLimitUsd must be a number above 0." in said


async def test_a_restarted_server_has_its_port_again_unless_that_is_taken(tmp_path):
    async def port_of_a_run():
        process = await trio.lowlevel.open_process(
            [*WHALEPOD, "serve", "--json", "--exit-with-stdin"],
            cwd=workspace_in(tmp_path),
            env=environment(sim, tmp_path),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        async with process.stdin, process.stdout:
            address = json.loads(await process.stdout.receive_some())
        assert await process.wait() == 0
        return urlsplit(address["url"]).port

    async with simulation([]) as sim:
        first = await port_of_a_run()
        with socket.create_server(("127.0.0.1", first)):
            assert await port_of_a_run() != first
        assert await port_of_a_run() == first
