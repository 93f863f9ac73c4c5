"""The leading words by which rules can cover a command line."""

import re
import shlex
from itertools import takewhile

from whalepod_actors.ports.tools import LeadingWords

from ..system.platform import WINDOWS
from .programs import fewest_leading_words, usual_leading_words
from .syntax import Line

MAX_WORDS = 16


def leading_words(text: str, line: Line) -> tuple[LeadingWords, ...]:
    """For each of the line's commands, or for none if leading words cannot vouch for the line."""
    # PowerShell, which a host's terminal may run, ends a string or a command elsewhere than Bash does.
    if not line.plain or (WINDOWS and re.search("[\\\\\u2018-\u201f]", text)):
        return ()
    return tuple(map(_of_command, line.commands))


def _of_command(command: list[str]) -> LeadingWords:
    # What the shell expands could become any word.
    words = list(takewhile(lambda word: not re.search(r"[$*?\[]|^~", word), command[:MAX_WORDS]))
    fewest = fewest_leading_words(command)
    if fewest is None or fewest > len(words):
        return LeadingWords()
    covering = tuple(shlex.join(words[:count]) for count in range(fewest, len(words) + 1))
    usual = usual_leading_words(words, fewest)
    return LeadingWords(covering, shlex.join(words[:usual]) if usual else "")
