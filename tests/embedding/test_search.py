"""Searching the history gives the same with our files, in memory and with a host's own store."""

from tests.embedding.test_ports import Table
from tests.support.flavours import every_flavour
from tests.support.simulation import Reply
from whalepod import MemoryStore

LONG = "Straße " * 60 + "the Needle\nis here " + "after " * 60


@every_flavour
async def test_each_word_may_be_anywhere_and_the_excerpt_shows_one(api):
    script = {"Apples": [Reply(LONG)], "Pears": [Reply("Here is no needle.")], "More": [Reply("缓存已满")]}
    for options in ({}, {"store": MemoryStore()}, {"store": Table(api.sleep)}):
        async with api.open(script, **options) as (runtime, _):
            for prompts in (["Apples", "More"], ["Pears"]):
                chat = await runtime.new_conversation()
                for prompt in prompts:
                    await chat.run(prompt)
            await (await chat.fork()).fork()
        async with api.open(**options) as (runtime, _):

            async def search(query):
                return {each.title: each.excerpt for each in (await runtime.history(query)).summaries}

            assert (await search("  ")).keys() == {"Apples", "Pears", "(2) Pears", "(3) Pears"}
            assert await search(" pears (2)\t") == {"(2) Pears": ""}
            assert await search("pears 缓存") == {}
            assert (await search('"is here"')).keys() == {"Apples"}
            (excerpt,) = (await search("缓存 NEEDLE apples")).values()
            assert excerpt.startswith("…Straße Straße the Needle is here after")
            assert excerpt.endswith("…")
