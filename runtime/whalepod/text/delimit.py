"""Delimiters for untrusted data."""

from hashlib import sha256

import orjson


def delimit(label: str, text: str) -> str:
    """`text`, unchanged, between tags that it cannot close. Equal arguments give equal results.

    The tag is named after a digest of what it holds, so data cannot hold its own closing tag.
    """
    source = quote(label)
    name = digest(source + text)
    # A short tag costs fewer tokens, but can be found by trial: lengthen it while the data holds it.
    tag = next(tag for size in (8, 16, 64) if (tag := f"context-{name[:size]}") not in text)
    newline = "" if text.endswith("\n") else "\n"
    return f"<{tag} source={source}>\n{text}{newline}</{tag}>"


def quote(name: str) -> str:
    """An untrusted name as one quoted line, which can open or close no tag."""
    quoted = orjson.dumps(name.encode(errors="replace").decode()).decode()
    return quoted.replace("<", "\\u003c").replace(">", "\\u003e")


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()
