"""The asyncio and plain APIs are as exactly typed as the trio API that they mirror."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stubs import STUB, stub

HOST = """
from typing import assert_type

import whalepod
from whalepod import aio, sync

async def on_asyncio() -> None:
    async with aio.open_runtime(".") as runtime:
        assert_type(runtime.settings, whalepod.Settings)
        assert_type((await runtime.jobs())[0].id, str)
        chat = assert_type(await runtime.new_conversation(), aio.Chat)
        turn = assert_type(await chat.send("Go"), aio.Turn)
        assert_type(await turn.chat.run("Go"), whalepod.Outcome)
        await chat.send(1)  # type: ignore[arg-type]

with sync.open_runtime(".") as runtime:
    assert_type(runtime.new_conversation().fork().send("Go").guide("So"), sync.Turn)
    runtime.histroy()  # type: ignore[attr-defined]
"""


def test_the_stub_is_up_to_date():
    assert STUB.read_text() == stub(), "Run `python -m tests.support.stubs`."


@pytest.mark.slow
def test_a_hosts_program_is_checked_exactly(tmp_path):
    (program := tmp_path / "program.py").write_text(HOST)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", program]
    checked = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
