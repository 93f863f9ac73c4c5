"""A real runtime on a scratch workspace, against the simulator."""

import contextlib

import trio

import whalepod
from tests.support.deepseek import Vault
from tests.support.simulation import simulation
from whalepod_protocol import events


class Rig:
    def __init__(self, runtime, sim, work):
        self.runtime, self.sim, self.work = runtime, sim, work
        self.events = []

    async def start(self, prompt="Go", **options):
        return await (await self.runtime.new_conversation()).send(prompt, **options)

    async def run(self, prompt="Go", **options):
        return await (await self.start(prompt, **options)).wait()

    def heard(self, kind, turn=None):
        return [
            e
            for e in self.events
            if isinstance(e, kind) and (turn is None or e.conversation_id == turn.chat.id)
        ]

    @property
    def results(self):
        """As they came, except that those of one round are in the order of its calls."""
        results, places = self.heard(events.ToolCallResult), {}
        for index, result in enumerate(results):
            places[result.generation_id, result.tool_call_id] = index
        ordered = list(results)
        for group in self.heard(events.ToolGroupAdded):
            keys = ((group.generation_id, call_id) for call_id in group.event.tool_call_ids)
            indexes = [places[key] for key in keys if key in places]
            for place, index in zip(sorted(indexes), indexes, strict=True):
                ordered[place] = results[index]
        return ordered

    async def until(self, kind, turn=None, count=1):
        await eventually(lambda: len(self.heard(kind, turn)) >= count)
        return self.heard(kind, turn)[count - 1]


async def eventually(condition, seconds=60):
    with trio.fail_after(seconds):
        while not condition():  # noqa: ASYNC110
            await trio.sleep(0.005)


def workspace_in(tmp_path, files=None):
    work = tmp_path / "work"
    work.mkdir(exist_ok=True)
    for name, text in (files or {}).items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(text)
    return work


@contextlib.asynccontextmanager
async def runtime_on(sim, tmp_path, files=None, **options):
    """Opening it again on the same `tmp_path` is a restart."""
    work = workspace_in(tmp_path, files)
    options = {"host": whalepod.Host(secrets=Vault()), "api_key": sim.key, **options}
    async with whalepod.open_runtime(work, home=tmp_path / "home", base_url=sim.url, **options) as runtime:
        rig = Rig(runtime, sim, work)
        with runtime.events.listening(rig.events.append):
            yield rig


@contextlib.asynccontextmanager
async def rig(tmp_path, script=(), files=None, *, simulator=None, **options):
    async with (
        simulation(script, **(simulator or {})) as sim,
        runtime_on(sim, tmp_path, files, **options) as opened,
    ):
        yield opened


def yes(request):
    return True
