"""A page's bytes to its text. As a program, it makes Markdown of a line "URL charset" and HTML."""

import os
import re
import sys
from typing import Any

import webencodings

from whalepod_protocol.text import fenced

from ...text.decoding import decode

_META_CHARSET = re.compile(rb"""<meta[^>]+charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)


def text_of(body: bytes, charset: str) -> str | None:
    """None for what is not text. The web's labels are its own: `latin1` means cp1252, and `gb2312` GBK."""
    declared = webencodings.lookup(charset)
    decoded = decode(body, declared.codec_info.name if declared else None, partial=True)
    return decoded.text if decoded else None


def markdown_of(page: bytes, charset: str, url: str = "") -> str:
    import trafilatura

    meta = _META_CHARSET.search(page, 0, 8192)
    html = text_of(page, charset or (meta[1].decode() if meta else "")) or ""
    # trafilatura takes a fragment for something other than HTML.
    if "<html" not in html[:8192].lower():
        html = f"<html><body>{html}</body></html>"
    if (tree := trafilatura.load_html(html)) is None:
        return ""
    title = " ".join((tree.findtext(".//title") or "").split())
    # It also joins, escapes and drops lines of code, so each block sits the extraction out behind a token.
    token = f"code{os.urandom(6).hex()}n"
    blocks: list[str] = []
    for pre in tree.xpath("//pre[not(ancestor::pre)]"):
        blocks.append(_code_block(pre))
        pre.clear(keep_tail=True)
        pre.tag, pre.text = "p", f"{token}{len(blocks) - 1}n"
    _keep_links_to_other_pages(tree, url)
    text = trafilatura.extract(tree, output_format="markdown", favor_recall=True, include_links=True) or ""
    text = re.sub(rf"\s*{token}(\d+)n\s*", lambda found: f"\n\n{blocks[int(found[1])]}\n\n", text).strip()
    return f"Title: {title}\n\n{text}" if title and text else text


def _keep_links_to_other_pages(tree: Any, url: str) -> None:
    """Each as a whole address, since the model may follow only what it has seen letter for letter."""
    tree.make_links_absolute(url, handle_failures="discard")
    for link in tree.xpath("//a[ancestor::*]"):
        target = link.get("href", "").partition("#")[0]
        if target == url or not target.startswith(("https://", "http://")):
            link.drop_tag()
        else:
            link.set("href", target.replace(" ", "%20"))


def _code_block(pre: Any) -> str:
    for line in pre.iter("br", "div"):
        ends_itself = line.text_content().endswith("\n") or line.find(".//br") is not None
        if not ends_itself and (line.tag == "br" or not (line.tail or "").startswith("\n")):
            line.tail = "\n" + (line.tail or "")
    classes = " ".join(pre.xpath("../../@class | ../@class | @class | code/@class"))
    language = re.search(r"\b(?:language|lang|highlight(?:-source)?)-([\w+#]+)", classes)
    return fenced(pre.text_content().lstrip("\n"), language[1] if language else "")


if __name__ == "__main__":
    head, _, data = sys.stdin.buffer.read().partition(b"\n")
    address, _, label = head.decode().partition(" ")
    sys.stdout.buffer.write(markdown_of(data, label, address).encode(errors="replace"))
