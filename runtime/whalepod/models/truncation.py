"""Ollama drops what does not fit its window, and answers as if it had read all. Only its usage shows that."""

import re

from whalepod_actors.ports.model import ModelError, ModelRequest

OLLAMA_FINGERPRINT = "fp_ollama"

# Half of its smallest default window. Less is no cut: old versions leave cached tokens out of the count.
_FEWEST_KEPT = 1000
# Tokenizers split text at least this finely, and take no more than a few Chinese characters at once.
_PIECE = re.compile(r"[^\w\s]?(?:[A-Za-z_]+|[^\W\d]{1,6})|\d+|[^\w\s]+")


def require_whole_prompt(request: ModelRequest, tokens_read: int) -> None:
    """It counts low, and leaves out schemas and the model's replies, which a template may drop or reword."""
    texts = [request.system, *(tool.description for tool in request.tools)]
    texts += (entry.content for entry in request.entries if entry.role != "assistant")
    at_least = sum(len(_PIECE.findall(text)) for text in texts) * 9 // 10
    if _FEWEST_KEPT <= tokens_read < at_least:
        raise ModelError(
            "prompt_cut",
            f"Ollama read only {tokens_read:,} tokens of a prompt that has over {at_least:,}, so its reply "
            "cannot be relied on. Raise OLLAMA_CONTEXT_LENGTH or the model's `num_ctx`, and give the same "
            "number as the model's `contextWindow` in the settings.",
        ).coded("prompt_cut", read=tokens_read, sent=at_least)
