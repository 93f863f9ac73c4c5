"""Text that is quoted to a model or to a person."""

import re

_FENCE = re.compile(r"^[ \t]*```+\w*[ \t]*\r?$", re.MULTILINE)


def clip(text: str, length: int) -> str:
    """Both ends of a long text, and how much is missing between them."""
    if len(text) <= length:
        return text
    half = max(length // 2, 1)
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"


def paragraphs(*parts: str) -> str:
    """Without those that are empty."""
    return "\n\n".join(filter(None, parts))


def fenced(text: str, language: str = "") -> str:
    """A code block that `text` cannot close, or nothing for no text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""


def unfenced(text: str) -> str:
    """Its only code block, or else all of it."""
    parts = _FENCE.split(text)
    return parts[1] if len(parts) == 3 else text


def first_of(names: list[str], most: int) -> str:
    """So many of them, and a count of the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def dollars(amount: float) -> str:
    """A cost that would round to nothing must not look free."""
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:.4f}" if amount < 1 else f"${amount:.2f}"
