"""A host's own model, store, secrets and terminal, written with public names alone."""

import contextlib

import whalepod
from tests.support.flavours import ask, every_flavour, flavours
from tests.support.harness import yes
from tests.support.simulation import Reply, call
from whalepod import ports


class Parrot:
    def __init__(self, sleep):
        self.sleep, self.attempts = sleep, 0

    async def complete(self, request, listener):
        self.attempts += 1
        if self.attempts == 1:
            listener.text("content", "Lost")
            raise whalepod.ModelError("unavailable", "Warming up.", retry_after=0)
        for word in request.entries[-1].content.split()[-3:]:
            await self.sleep(0)
            listener.text("content", word)
        return ports.ModelReply("stop", usage=ports.Usage(requests=1))


class Table:
    """Keeps JSON, as a database would."""

    def __init__(self, sleep):
        self.sleep, self.rows, self.journals, self.claimed = sleep, {}, {}, set()

    def __len__(self):
        return len(self.rows)  # Empty, it is falsy, and still the host's store.

    def create(self, conversation):
        self.rows[conversation.id] = ports.encode(conversation)

    @contextlib.asynccontextmanager
    async def claim(self, conversation_id):
        await self.sleep(0)
        self.claimed.add(conversation_id)
        try:
            yield Row(self, self.read(conversation_id))
        finally:
            self.claimed.remove(conversation_id)

    def read(self, conversation_id):
        if conversation_id not in self.rows:
            raise whalepod.NotFound("No such row.")
        return ports.decode(self.rows[conversation_id], ports.Conversation)

    async def unsettled(self):
        return list(self.journals)

    async def page(self, conversation_id, before):
        await self.sleep(0)
        return ports.page_of(self.read(conversation_id), before)

    async def listing(self, query=""):
        stored = map(self.read, self.rows)
        return ports.Listing([ports.Summary.of(each) for each in stored if not ports.is_blank(each)], [])

    async def restore(self, conversation_id):
        raise whalepod.NotFound("There is no trash.")


class Row:
    def __init__(self, table, conversation):
        self.table, self.conversation = table, conversation
        self.journal = [ports.decode(each, ports.Record) for each in table.journals.get(conversation.id, [])]

    async def append(self, records, *, sync):
        await self.table.sleep(0)
        self.table.journals.setdefault(self.conversation.id, []).extend(map(ports.encode, records))

    async def settle(self, conversation, unchanged):
        self.table.create(conversation)
        self.table.journals.pop(conversation.id, None)


@every_flavour
async def test_a_hosts_model_streams_and_is_retried(api):
    async with api.open(client=Parrot(api.sleep)) as (runtime, sim):
        assert (await ask(runtime, "a b c")).text == "abc"
    assert not sim.requests


@flavours("trio", "aio")
async def test_a_fault_in_a_hosts_model_fails_only_its_turn(api):
    class Broken:
        async def complete(self, request, listener):
            listener.text("content", 5)
            return ports.ModelReply("stop")

    async with api.open(client=Broken()) as (runtime, _):
        assert [(await ask(runtime)).error_code for _ in range(2)] == ["internal"] * 2


@every_flavour
async def test_a_conversation_goes_on_from_a_hosts_store(api):
    table = Table(api.sleep)
    for store in (table, whalepod.MemoryStore()):
        async with api.open([Reply("One.")], store=store) as (runtime, _):
            await ask(runtime)
        async with api.open(store=store) as (runtime, sim):
            (summary,) = (await runtime.history()).summaries
            assert (await (await runtime.conversation(summary.id)).run("More")).saved
        assert "One." in [message["content"] for message in sim.chats[0].messages]
    assert not table.claimed
    assert not (api.tmp_path / "home/history").exists()


@every_flavour
async def test_a_host_lends_secrets_and_a_terminal_and_can_withdraw_trust(api):
    commands = []

    class Safe(dict):
        async def get(self, origin):
            await api.sleep(0)
            return sim.key

        async def set(self, origin, key): ...

    class Sandbox:
        async def run(self, command, on_output):
            await api.sleep(0)
            commands.append(command.line)
            on_output(b"from the sandbox")
            return 0

    host = whalepod.Host(secrets=Safe(), terminal=Sandbox())
    script = [Reply(calls=[call("run_terminal_command", command="make")])]
    async with api.open(script, host=host, api_key=None, approve=yes) as (runtime, sim):
        assert (await ask(runtime, "First")).status == "completed"
        assert "from the sandbox" in sim.chats[-1].results[0]
        host.trusted = False
        await ask(runtime, "Second")
    assert commands == ["make"]
