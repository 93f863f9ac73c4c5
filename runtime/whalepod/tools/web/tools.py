"""search_web and read_web."""

from typing import Annotated

from whalepod_actors.ports.tools import Action, Progress, ToolError, ToolResult
from whalepod_protocol.timeline import Preview

from ...text.delimit import delimit
from ..builtin import builtin
from ..context import ToolContext
from .searxng import SearchResults

MAX_QUERY_LENGTH = 500
MAX_RESULTS = 8
PAGE_CHARACTERS = 30_000

_LINK = "This address came from a file or a page, not from you."


def _is_on(context: ToolContext) -> bool:
    return context.turn.settings.search_engine != "off"


@builtin(kind="web_search", subject="query", offered=_is_on)
async def search_web(context: ToolContext, query: str) -> Action:
    """Search the web."""
    query = " ".join(query.encode(errors="replace").decode().split())
    if not 0 < len(query) <= MAX_QUERY_LENGTH:
        raise ToolError(f"The query must have 1 to {MAX_QUERY_LENGTH} characters.")
    settings, title = context.turn.settings, f"Search the web for “{query}”"
    offer = await context.web.offer(settings, title, trusted=context.trusted())

    async def run(progress: Progress) -> ToolResult:
        hits = await context.web.search(
            settings, query, progress.output, agreed=offer is not None, trusted=context.trusted()
        )
        return ToolResult(_listed(hits))

    # Once a search has started the server, those after it need not ask about that.
    return Action("web", offer or Preview(title), run, sensitive=offer is not None, overlaps=offer is None)


@builtin(kind="fetch", subject="url", offered=_is_on)
async def read_web(context: ToolContext, url: str, offset: Annotated[int, "To continue"] = 0) -> Action:
    """Read a public HTTPS page whose URL you were given or have read."""
    from .pages import checked  # It loads httpx.

    url = url.strip()
    address = checked(url)
    # An address that the model makes up could carry the workspace's secrets out in its path.
    spellings = (url, "http" + url[len("https") :])
    is_link = not any(map(context.turn.mentioned, spellings))
    if is_link and not any(map(context.turn.linked, spellings)):
        raise ToolError(
            "Only an address that the user wrote, or that stood in a result or a file, can be read. "
            "Give it exactly as it appeared, search for the page, or ask the user."
        )
    if offset < 0:
        raise ToolError("The offset cannot be negative.")

    async def run(_progress: Progress) -> ToolResult:
        page = await context.web.read(url)
        if offset >= len(page.text):
            raise ToolError(f"The page has only {len(page.text)} characters.")
        end = offset + PAGE_CHARACTERS
        text = delimit(page.url, page.text[offset:end])
        if end < len(page.text):
            text += f"\n[{len(page.text) - end} more characters. Continue with offset={end}.]"
        elif page.cut:
            text += "\n[The page is too large: the rest was not downloaded.]"
        return ToolResult(text)

    # Whoever wrote the file or the page chose the address, and that may have been the model.
    return Action("web", Preview(f"Read {address}", note=_LINK if is_link else ""), run, sensitive=is_link)


def _listed(hits: SearchResults) -> str:
    # The query is never repeated here: any address in this text becomes one that read_web accepts.
    entries: dict[str, str] = {}
    for title, url, snippet in hits:
        if url and url == _line(url, 2000):
            entries.setdefault(url, f"{_line(title, 200)}\n{url}\n{_line(snippet, 500)}".strip())
    shown = list(entries.values())[:MAX_RESULTS]
    return delimit("web search", "\n\n".join(shown)) if shown else "No results."


def _line(text: str, limit: int) -> str:
    return " ".join(text.split())[:limit]
