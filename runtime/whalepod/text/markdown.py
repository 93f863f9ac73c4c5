"""Text inside Markdown."""

import re


def fenced(text: str, language: str = "") -> str:
    """A code block that `text` cannot close, or nothing for no text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""
