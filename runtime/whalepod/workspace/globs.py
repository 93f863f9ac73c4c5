"""File patterns. They are matched here because ripgrep's own `--glob` overrides .gitignore."""

import re

from whalepod_actors.ports.tools import ToolError

MAX_PATTERN_LENGTH = 500
MAX_ALTERNATIVES = 64


class Glob:
    """`*`, `?`, `[a-z]`, `{a,b}` and `**`. Without a `/` it is matched at any depth. `!` in front negates."""

    def __init__(self, pattern: str) -> None:
        import bracex
        from wcmatch import glob

        if len(pattern) > MAX_PATTERN_LENGTH:
            raise ToolError(f"A pattern can have at most {MAX_PATTERN_LENGTH} characters.")
        self._negated = pattern.startswith("!")
        try:
            alternatives = bracex.expand(pattern.removeprefix("!"), keep_escapes=True, limit=MAX_ALTERNATIVES)
        except bracex.ExpansionLimitException:
            raise ToolError(f"A pattern can have at most {MAX_ALTERNATIVES} alternatives.") from None
        if any(each.startswith("/") or ".." in each.split("/") for each in alternatives):
            raise ToolError("A pattern starts from the workspace's root, without '..', like src/**/*.py")
        self._readings = [reading for each in alternatives or [""] for reading in _readings(each)]
        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX | glob.CASE
        self._matches = glob.compile(self._readings, flags=flags).match

    def matches(self, *names: str) -> bool:
        """Whether it takes in a file that goes by these paths, which have no leading `./`."""
        return any(map(self._matches, names)) != self._negated

    def ripgrep_filter(self) -> list[str]:
        """Arguments that spare ripgrep most of the files that cannot match."""
        endings = {reading.rpartition("/")[2] for reading in self._readings}
        if self._negated or not all(re.fullmatch(r"(?!.*\*\*)[\w.*+@ -]+", each) for each in endings):
            return []
        return [*(f"--type-add=wanted:{each}" for each in endings), "--type=wanted"]


def _readings(pattern: str) -> list[str]:
    """Two leniencies: a plain word may be a file or a folder, and brackets may be a name's, as in `[id]`."""
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    if "/" not in pattern.rstrip("/"):
        names.insert(0, "**")
    whole, inside = "/".join(names), "/".join([*names, "**", "*"])
    if pattern.endswith("/") or not names or names[-1] == "**":
        readings = [inside]
    else:
        readings = [whole] if re.search(r"[*?.]", names[-1]) else [whole, inside]
    # All of them, or only those that start a name, as in `[id]/*.[jt]s`.
    literal = (
        re.sub(brackets, lambda found: "[[]" * len(found[0]), each)
        for each in readings
        for brackets in (r"\[+", r"(?<![^/])\[+")
    )
    return list(dict.fromkeys([*readings, *literal]))
