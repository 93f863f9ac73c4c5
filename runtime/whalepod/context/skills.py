"""Skills: folders whose SKILL.md is listed by name, and read when the model or the user calls for it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio

from whalepod_protocol.codec import loads
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.skills import Skill
from whalepod_protocol.transcript import Entry

from ..text.delimit import quote
from ..workspace.reading import SECRET, Reading, read_text, read_unasked
from ..workspace.roots import Roots, printable
from ..workspace.secrets import is_secret
from .enclosing import folders_above_roots, name_of
from .packing import Piece

KEY = "skills:"
BODY_KEY = "skill:"
FILE_NAME = "SKILL.md"
MAX_SKILLS = 100
MAX_LEFT_OUT = 30
MAX_BYTES = 64 * 1024
MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 1024

_FOLDERS = (".agents/skills", ".claude/skills")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)


class FoundSkill(NamedTuple):
    offer: Skill
    folder: Path
    """Its real path."""
    bounds: Roots | None
    """What it may lead to. None for one of the user's own."""
    for_model: bool = True


class SkillSurvey(NamedTuple):
    skills: dict[str, FoundSkill]
    """By name. Of two with one name, the nearer to the work hides the other."""
    left_out: dict[str, str]
    """Why the model is not told of one, by where it is."""


# Finding them


def survey(roots: Roots) -> SkillSurvey:
    """It blocks."""
    skills: dict[str, FoundSkill] = {}
    left_out: dict[str, str] = {}
    labels: dict[Path, str] = {}
    for label, folder, bounds in _candidates(roots):
        # One collection is often linked into the other.
        if folder in labels:
            continue
        if len(skills) == MAX_SKILLS:
            left_out[label] = f"at most {MAX_SKILLS} skills are taken"
            continue
        skill = FoundSkill(Skill("", ""), folder, bounds)
        text, shortfall = read_skill(skill, FILE_NAME)
        if text is None:
            left_out[label] = f"its {FILE_NAME} cannot be used, as {shortfall}"
            continue
        labels[folder] = label
        offer, unlisted = _described(text, label.rpartition("/")[2])
        if offer.name in skills:
            left_out[label] = f"{labels[skills[offer.name].folder]} has the same name"
            continue
        skills[offer.name] = skill._replace(offer=offer, for_model=not unlisted)
        if unlisted:
            left_out[label] = f"{unlisted}, so only /{offer.name} calls it"
    return SkillSurvey(skills, left_out)


async def list_skills(roots: Roots) -> list[Skill]:
    found = await trio.to_thread.run_sync(survey, roots)
    return [skill.offer for _, skill in sorted(found.skills.items())]


def _candidates(roots: Roots) -> Iterator[tuple[str, Path, Roots | None]]:
    """Each folder's label, its real path and its bounds, the nearest first."""
    places: list[tuple[Path, Roots | None]] = [(folder, roots) for folder in roots.folders.values()]
    places += [*folders_above_roots(roots), (Path(os.path.expanduser("~")), None)]
    for base, bounds in places:
        for collection in _FOLDERS:
            folders = []
            with suppress(OSError):
                folders = sorted((base / collection).iterdir())
            for folder in folders:
                if not folder.name.startswith(".") and not os.path.isfile(folder):
                    label = name_of(roots, folder) if bounds else printable(f"~/{collection}/{folder.name}")
                    yield label, Path(os.path.realpath(folder)), bounds


def _described(text: str, folder_name: str) -> tuple[Skill, str]:
    """The skill, and why the model may not choose it, if so."""
    found = _FRONT_MATTER.match(re.sub(r"\r\n?", "\n", text))
    front = found[1] if found else ""
    skill = Skill(
        (_field(front, "name") or folder_name)[:MAX_NAME_LENGTH],
        _field(front, "description")[:MAX_DESCRIPTION_LENGTH],
        _field(front, "argument-hint")[:MAX_DESCRIPTION_LENGTH],
    )
    if re.match(r"""['"]?(true|yes|on|1)\b""", _field(front, "disable-model-invocation"), re.IGNORECASE):
        return skill, "it sets disable-model-invocation"
    return skill, "" if skill.description else "it has no description in its front matter"


def _field(front_matter: str, key: str) -> str:
    """A top-level scalar, on one line. Many skills are not valid YAML: a colon in a description is enough."""
    found = re.search(
        rf"^{key}:(?:[ \t]*[|>][+-]?\d?(?=\s))?(.*(?:\n(?:[ \t].*)?$)*)", front_matter, re.MULTILINE
    )
    value = " ".join(found[1].split()) if found else ""
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1].replace("''" if value[0] == "'" else '\\"', value[0])
    return value


# Reading them


def read_skill(skill: FoundSkill, file: str) -> Reading:
    path = Path(os.path.normpath(skill.folder / file))
    if "\0" in file or printable(file) != file or not path.is_relative_to(skill.folder):
        return Reading(None, "it is not in the skill's folder")
    if skill.bounds:
        return read_unasked(skill.bounds, path, MAX_BYTES) or Reading(None, "it does not exist")
    real = Path(os.path.realpath(path))
    if is_secret(path) or is_secret(real):
        return Reading(None, SECRET)
    # The user may well link SKILL.md itself from a collection of dotfiles.
    if file != FILE_NAME and not real.is_relative_to(skill.folder):
        return Reading(None, "it is not in the skill's folder")
    return read_text(real, MAX_BYTES)


def file_of(roots: Roots, skill: FoundSkill, file: str, bidding: str) -> Piece:
    """It blocks."""
    name, shown = skill.offer.name, roots.shown(skill.folder)
    where = quote(shown) if shown else f"{quote(str(skill.folder))}: read them with load_skill"
    preface = f"{bidding} The skill's files are in {where}."
    return Piece("skills", BODY_KEY + name, f"{name}/{file}", *read_skill(skill, file), preface)


# As context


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
