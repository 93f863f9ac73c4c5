"""Skills as context: listed by name, and given whole when the model or the user calls for one."""

import re
from collections.abc import Sequence
from contextlib import suppress

from whalepod_protocol.codec import loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.transcript import Entry

from ..text.delimit import quote
from ..workspace.roots import Roots
from .packing import Piece
from .skills import FILE_NAME, FoundSkill, SkillSurvey, read_skill

KEY = "skills:"
BODY_KEY = "skill:"
MAX_LEFT_OUT = 30


def file_of(roots: Roots, skill: FoundSkill, file: str, bidding: str) -> Piece:
    """It blocks."""
    name, shown = skill.offer.name, roots.shown(skill.folder)
    where = quote(shown) if shown else f"{quote(str(skill.folder))}: read them with load_skill"
    preface = f"{bidding} The skill's files are in {where}."
    return Piece("skills", BODY_KEY + name, f"{name}/{file}", *read_skill(skill, file), preface)


def listing(found: SkillSurvey) -> list[Piece]:
    """What the model may choose from, and for the user what it may not."""
    lines = [f"{name}: {skill.offer.description}" for name, skill in found.skills.items() if skill.for_model]
    preface = "When a task matches one of these skills, call load_skill before you start on it."
    pieces = [Piece("skills", KEY, "Skills", "\n".join(lines), preface=preface)] if lines else []
    left_out = list(found.left_out.items())
    if rest := left_out[MAX_LEFT_OUT + 1 :]:
        left_out[MAX_LEFT_OUT:] = [(f"{len(rest) + 1} more skills", f"for the last of them, {rest[-1][1]}")]
    return pieces + [Piece("skills", f"unlisted:{label}", label, None, why) for label, why in left_out]


def called(roots: Roots, found: SkillSurvey, words: str) -> list[Piece]:
    """The skill that a prompt starts with, as `/name`. Any other slash is just text, such as a path."""
    words = words.lstrip()
    names = [name for name in found.skills if re.match(rf"/{re.escape(name)}(?!\S)", words)]
    if not names:
        return []
    bidding = "The user calls this skill. Follow it. Their words after its name are its $ARGUMENTS."
    return [file_of(roots, found.skills[max(names, key=len)], FILE_NAME, bidding)._replace(attached=True)]


def in_use(roots: Roots, found: SkillSurvey, entries: Sequence[Entry]) -> list[Piece]:
    """Those that these entries gave the model, the latest first, as they are now."""
    names = []
    for entry in reversed(entries):
        names += [key.removeprefix(BODY_KEY) for key in entry.sources or () if key.startswith(BODY_KEY)]
        loaded = (_name_in(call.arguments) for call in entry.calls if call.name == "load_skill")
        names += [name for name in loaded if name in found.skills and found.skills[name].for_model]
    bidding = "You were using this skill. Go on following it where it applies."
    skills = (found.skills[name] for name in dict.fromkeys(names) if name in found.skills)
    return [file_of(roots, skill, FILE_NAME, bidding) for skill in skills]


def _name_in(arguments: str) -> str:
    with suppress(InvalidInput, AttributeError):
        return str(loads(arguments).get("name", ""))
    return ""
