"""Skills: folders under `.agents/skills` whose SKILL.md is listed by name, and read when it is needed."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from ..workspace.reading import SECRET, Reading, read_text, read_unasked
from ..workspace.roots import Roots, printable
from ..workspace.secrets import is_secret
from .packing import Piece

KEY = "skills:"
FILE_NAME = "SKILL.md"
MAX_SKILLS = 100
MAX_BYTES = 64 * 1024
MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 1024

_FOLDER = Path(".agents", "skills")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)^---", re.DOTALL | re.MULTILINE)


class Skill(NamedTuple):
    description: str
    folder: Path
    """Its real path."""
    in_workspace: bool


def find_skills(roots: Roots) -> dict[str, Skill]:
    """By name. A root's skill hides one of the user's that has the same name. It blocks."""
    skills: dict[str, Skill] = {}
    places = [(folder, True) for folder in roots.folders.values()]
    for base, in_workspace in (*places, (Path(os.path.expanduser("~")), False)):
        try:
            folders = sorted((base / _FOLDER).iterdir())
        except OSError:
            continue
        for folder in folders:
            if len(skills) == MAX_SKILLS:
                return skills
            skill = Skill("", Path(os.path.realpath(folder)), in_workspace)
            front = _FRONT_MATTER.match(read_skill(roots, skill, FILE_NAME).text or "")
            if front and (description := _field(front[1], "description")):
                name = (_field(front[1], "name") or printable(folder.name))[:MAX_NAME_LENGTH]
                skills.setdefault(name, skill._replace(description=description[:MAX_DESCRIPTION_LENGTH]))
    return skills


def skill_list(roots: Roots) -> list[Piece]:
    lines = [f"{name}: {skill.description}" for name, skill in find_skills(roots).items()]
    shortfall = f"at most {MAX_SKILLS} skills are listed" if len(lines) == MAX_SKILLS else ""
    preface = "When a task matches one of these skills, call load_skill before you start on it."
    return [Piece("skills", KEY, "Skills", "\n".join(lines), shortfall, preface)] if lines else []


def read_skill(roots: Roots, skill: Skill, file: str) -> Reading:
    path = Path(os.path.normpath(skill.folder / file))
    if "\0" in file or printable(file) != file or not path.is_relative_to(skill.folder):
        return Reading(None, "it is not in the skill's folder")
    if skill.in_workspace:
        return read_unasked(roots, path, MAX_BYTES) or Reading(None, "it does not exist")
    real = Path(os.path.realpath(path))
    if is_secret(path) or is_secret(real):
        return Reading(None, SECRET)
    # The user may well link SKILL.md itself from a collection of dotfiles.
    if file != FILE_NAME and not real.is_relative_to(skill.folder):
        return Reading(None, "it is not in the skill's folder")
    return read_text(real, MAX_BYTES)


def _field(front_matter: str, key: str) -> str:
    """A top-level scalar, on one line. Many skills are not valid YAML: a colon in a description is enough."""
    found = re.search(
        rf"^{key}:(?:[ \t]*[|>][+-]?\d?(?=\s))?(.*(?:\n(?:[ \t\r].*)?$)*)", front_matter, re.MULTILINE
    )
    value = " ".join(found[1].split()) if found else ""
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1].replace("''" if value[0] == "'" else '\\"', value[0])
    return value
