"""A conversation's context, turn after turn."""

from tests.support.tools import make_context
from whalepod.context import Gatherer
from whalepod.context.gatherer import DATE_KEY, date_and_folder
from whalepod.context.packing import Packer
from whalepod_protocol.transcript import estimate_tokens


class Briefing:
    def __init__(self, base, **options):
        self.context = make_context(base, **options)
        # The first note has tests of its own. Here it has been given.
        packer = Packer({}, 1000, self.context.mask)
        packer.remark(DATE_KEY, date_and_folder(self.context.roots))
        self.told = packer.context().sources

    async def turn(self, *attachments, active=None, budget=100_000, trusted=True):
        context = self.context
        self.gatherer = Gatherer(
            context.turn, context.roots, context.mask, context.editor, active, trusted=trusted
        )
        return self._tell(await self.gatherer.context(attachments, self.told, budget), budget)

    async def near(self, *paths, budget=100_000):
        return self._tell(await self.gatherer.context_near(paths, self.told, budget), budget)

    def _tell(self, context, budget):
        assert estimate_tokens(context.text) <= budget
        self.told |= context.sources or {}
        return context


def statuses(context):
    return {item.label: item.status for item in context.items}
