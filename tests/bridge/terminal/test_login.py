"""Entering an API key at a terminal."""

import pytest

from tests.support.simulation import Reply, simulation
from tests.support.terminal import ESC, chat, ctrl, pasted

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("term", ["xterm-256color", "dumb"])
async def test_a_refused_key_is_replaced_without_being_shown(tmp_path, term):
    wrong = {"DEEPSEEK_API_KEY": "sk-not-the-right-one"}
    async with (
        simulation(Reply("Welcome."), refusals=["Authentication Fails"]) as sim,
        chat(sim, tmp_path, "Hi", ready="/login takes a key", TERM=term, **wrong) as tty,
    ):
        assert "Settings" not in tty.text
        await tty.enter("/login", then="API key (Esc")
        await tty.enter("sk-another-wrong-one", then="refused the API key")
        await tty.enter("/login", then="API key (Esc")
        await tty.type(f"sk-abandoned{ESC}")
        await tty.until(lambda: "API key (Esc" not in tty.text)
        await tty.enter("/login", then="API key (Esc")
        await tty.enter(pasted(f"{sim.key}\n"), then="The key works")
        await tty.enter("/retry", then="Welcome.")
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for typed in sim.key, "another-wrong", "abandoned":
        assert typed.encode() not in tty.raw + stored


async def test_the_login_command_takes_ctrl_d_for_no_key(tmp_path):
    async with simulation([]) as sim, chat(sim, tmp_path, "login", ready="API key:") as tty:
        await tty.type(ctrl("d"))
        await tty.sees("No key was given")
