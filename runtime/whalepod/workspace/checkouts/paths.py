"""The workspace's path in a text, where the checkout's is meant."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Relocation(NamedTuple):
    top: Path
    """The top of the workspace's repository."""
    tree: Path

    def applied_to(self, text: str) -> str:
        """Not where it is only a part of a longer name, or of a path in Whalepod's folder."""
        home = os.fspath(self.tree.parents[2])
        either = "|".join(map(re.escape, sorted([home, os.fspath(self.top)], key=len, reverse=True)))
        return re.sub(
            rf"(?:(?<=file://)|(?<=\s-[A-Za-z])|(?<![\w./\\-]))(?:{either})(?![\w.+@~-])",
            lambda found: home if found[0] == home else os.fspath(self.tree),
            text,
        )

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """With those moved that lead into the workspace, by whatever link. It blocks."""

        def moved(entry: str) -> str:
            real = os.path.realpath(entry) if os.path.isabs(entry) else entry
            return self.applied_to(real if self.is_needed_for(real) else entry)

        # There, all of the user's tools and settings would seem to be the project's.
        if Path.home().is_relative_to(self.top):
            return dict(environment)
        return {name: os.pathsep.join(map(moved, old.split(os.pathsep))) for name, old in environment.items()}

    def is_needed_for(self, text: str) -> bool:
        return self.applied_to(text) != text
