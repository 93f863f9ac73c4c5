"""JSON can spell half a character. DeepSeek refuses such a half, so one in the history would end the chat."""


def mend(text: str) -> str:
    """Join the halves that pair up, and replace the others with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def split_open_pair(text: str) -> tuple[str, str]:
    """The text that is final, and a last half whose partner may still come."""
    return (text[:-1], text[-1]) if "\ud800" <= text[-1:] <= "\udbff" else (text, "")
