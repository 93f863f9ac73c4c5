"""The manual stays in step with the code."""

import re
from pathlib import Path

import attrs

from codegen import reference
from tests.support.tools import Progress, make_context, plant
from whalepod_protocol.codec import camel_case
from whalepod_protocol.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_protocol_tables_are_current():
    page = reference.TARGET.read_text(encoding="utf-8")
    assert page == reference.generate(page), "Run: python -m codegen.reference"


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [f.name for f in attrs.fields(Settings) if f"`{camel_case(f.name)}`" not in page] == []


async def test_the_tool_that_contributors_are_shown_works(tmp_path):
    page = (ROOT / "docs/contributing.md").read_text(encoding="utf-8")
    module = {"__name__": "whalepod.tools.files.sizes", "__package__": "whalepod.tools.files"}
    exec(page.split("```python")[1].split("```")[0], module)
    plant(tmp_path / "work", {"a.txt": "hello"})
    action = await module["file_size"].prepare(make_context(tmp_path), path="a.txt")
    assert (await action.run(Progress())).text == "5 bytes"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links(page):
    return re.findall(r"(?:\]\(|\]: )(?!https?:)([^)#\s]*)#?([^)\s]*)", prose(page))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_to_a_file_and_to_one_heading_in_it():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchors(target).count(anchor) == 1, f"{page.name} links to {path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = {ROOT / path for path, _ in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in listed] == []
