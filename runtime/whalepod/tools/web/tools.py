"""search_web and read_web."""

from typing import Annotated, NamedTuple

from whalepod_actors.ports.tools import Action, Progress, Tool, ToolError, ToolResult
from whalepod_actors.ports.workspace import Scene
from whalepod_protocol.timeline import Preview

from ...text.delimit import delimit
from ..context import ToolContext
from ..signature import Builtin
from .client import Hits, Web

MAX_QUERY_LENGTH = 500
MAX_RESULTS = 8
PAGE_CHARACTERS = 30_000


class _Owner(NamedTuple):
    scene: Scene
    web: Web


def web_tools(site: ToolContext, web: Web) -> list[Tool]:
    if site.scene.settings.search_engine == "off":
        return []
    return [tool.of(_Owner(site.scene, web)) for tool in (search_web, read_web)]


@Builtin
async def search_web(owner: _Owner, query: str) -> Action:
    """Search the web."""
    query = " ".join(query.encode(errors="replace").decode().split())
    if not 0 < len(query) <= MAX_QUERY_LENGTH:
        raise ToolError(f"The query must have 1 to {MAX_QUERY_LENGTH} characters.")
    settings, title = owner.scene.settings, f"Search the web for “{query}”"
    offer = await owner.web.offer(settings, title)

    async def run(progress: Progress) -> ToolResult:
        hits = await owner.web.search(settings, query, progress.output, may_start=offer is not None)
        return ToolResult(_listed(hits))

    return Action("web", offer or Preview(title), run, sensitive=offer is not None)


@Builtin
async def read_web(owner: _Owner, url: str, offset: Annotated[int, "To continue"] = 0) -> Action:
    """Read a public HTTPS page whose URL came from the user or search_web."""
    url = url.strip()
    address = owner.web.check(url)
    # An address that the model makes up could carry the workspace's secrets out in its path.
    if not (owner.scene.mentioned(url) or owner.scene.mentioned("http" + url[len("https") :])):
        raise ToolError(
            "Only an address that the user wrote, or that search_web returned, can be read. "
            "Give it exactly as it appeared, search for the page, or ask the user."
        )
    if offset < 0:
        raise ToolError("The offset cannot be negative.")

    async def run(_progress: Progress) -> ToolResult:
        page = await owner.web.read(url)
        if offset >= len(page.text):
            raise ToolError(f"The page has only {len(page.text)} characters.")
        end = offset + PAGE_CHARACTERS
        text = delimit(page.url, page.text[offset:end])
        if end < len(page.text):
            text += f"\n[{len(page.text) - end} more characters. Continue with offset={end}.]"
        elif page.cut:
            text += "\n[The page is too large: the rest was not downloaded.]"
        return ToolResult(text)

    return Action("web", Preview(f"Read {address}"), run)


def _listed(hits: Hits) -> str:
    # The query is never repeated here: any address in this text becomes one that read_web accepts.
    entries: dict[str, str] = {}
    for title, url, snippet in hits:
        if url and url == _line(url, 2000):
            entries.setdefault(url, f"{_line(title, 200)}\n{url}\n{_line(snippet, 500)}".strip())
    shown = list(entries.values())[:MAX_RESULTS]
    return delimit("web search", "\n\n".join(shown)) if shown else "No results."


def _line(text: str, limit: int) -> str:
    return " ".join(text.split())[:limit]
