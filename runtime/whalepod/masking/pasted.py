"""What the user pastes into a prompt goes to the model, as they asked, but is kept off the disk."""

import re

from ..text.redaction import Redactor
from .masker import Masker
from .names import looks_random
from .values import Values


class PastedSecrets(Masker):
    """Masks those and the API keys, and nothing else: stored text must read back as it was sent."""

    def __init__(self, keys: Redactor) -> None:
        self._pasted = Values()
        super().__init__(keys, [self._pasted], formats=False)

    def __call__(self, text: str) -> str:
        # This runs on every text that is stored.
        return super().__call__(text) if self._pasted else self.keys(text)

    def note(self, prompt: str) -> str:
        """Learn those in a prompt, and give it without them."""
        self._pasted.learn_formats(prompt)
        # One random word alone is a key of some other server, in the wrong box. A commit's id is not.
        alone = re.fullmatch(r"\s*(?![0-9a-f]{40}\s*\Z)([\w-]{24,500})\s*", prompt, re.ASCII)
        if alone and looks_random(alone[1]):
            self._pasted.learn(alone[1])
        return self(prompt)
