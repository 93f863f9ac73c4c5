"""The folders that a command line removes before it does anything else."""

import glob
import os
import re
import shlex
from collections.abc import Callable, Iterator

_WORD = r"""[\w./@+*-]+|'[\w./@+ -]+'|"[\w./@+ -]+\""""
_STEP = re.compile(rf"\s*(cd|rm)((?: +(?:{_WORD}))+)(?: +2> ?(?:/dev/null|&1))? *(&&|;|\n|\|\||\Z)")
_OPTION = re.compile(r"-[rRfv]+|--(recursive|force|verbose)?")


def removed_first(line: str, cwd: str, locate: Callable[[str], str]) -> Iterator[str]:
    """By a plain `rm -r`, after nothing but `cd` and `rm`. `locate` gives a path on disk. It blocks."""
    position, cwd = 0, locate(cwd)
    while step := _STEP.match(line, position):
        words, position = shlex.split(step[2]), step.end()
        options = [word for word in words if word.startswith("-")]
        if step[1] == "cd":
            cwd = locate(os.path.normpath(os.path.join(cwd, words[0])))
            if options or not os.path.isdir(cwd):
                return
        elif not all(map(_OPTION.fullmatch, options)):
            return
        elif any(each == "--recursive" or re.match(r"-\w*[rR]", each) for each in options):
            for word in (each.rstrip("/") for each in words if each not in options):
                if os.path.basename(word) not in ("", ".", ".."):
                    yield from (
                        os.path.normpath(os.path.join(cwd, name))
                        for name in glob.glob(locate(word), root_dir=cwd)
                    )
        if step[3] == "||":
            return
