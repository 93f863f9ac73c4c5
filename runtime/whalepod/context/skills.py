"""Finding and reading skills: folders whose SKILL.md says how to do a kind of task."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio

from whalepod_protocol.skills import Skill

from ..workspace.reading import SECRET, Reading, read_text, read_unasked
from ..workspace.roots import Roots, printable
from ..workspace.secrets import is_secret
from .enclosing import folders_above_roots, name_of

FILE_NAME = "SKILL.md"
MAX_SKILLS = 100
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
