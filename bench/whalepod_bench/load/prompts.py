"""Prompts that take the place of the mix: the user's own, or made-up ones of a set length."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path

from whalepod.text.decoding import decode
from whalepod_actors.rules.turns import MAX_PROMPT_LENGTH

from ..documents import BadInput
from ..simulator import words
from .scenario import Scenario
from .tasks import Task

_MOST_MIB = 64
_LONGEST = MAX_PROMPT_LENGTH - 100  # leaves room for the tag
_REQUEST = "Write a very long story, and use no tools."
_REQUEST_AND_TAG_TOKENS = 30


class Prompts:
    """For one run."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._own = read_prompts(Path(scenario.prompts)) if scenario.prompts else ()
        # Else a server would answer each later run of a sweep from its prefix cache.
        self._run = secrets.token_hex(3)

    def text_for(self, task: Task) -> str:
        if task.kind != "prompt":
            return task.prompt
        scenario = self._scenario
        if self._own:
            text = self._own[(task.conversation * scenario.turns + int(task.turn)) % len(self._own)]
        else:
            filler = words(
                (scenario.input_tokens or 0) - _REQUEST_AND_TAG_TOKENS, f"{scenario.seed} {task.name}"
            )
            text = f"{''.join(filler)}\n\n{_REQUEST}".lstrip()
        return f"{task.tag} [run {self._run}]\n{text}"


def read_prompts(path: Path) -> Sequence[str]:
    kind = path.suffix.lower()
    if kind not in ("", ".txt", ".json", ".jsonl", ".ndjson"):
        raise BadInput(f"{path}: prompts go in a .txt file, one a line, or in .jsonl or .json")
    text = _read_text(path)
    if kind == ".json":
        if not isinstance(entries := _parsed(text, str(path)), list):
            raise BadInput(f"{path}: expected a list of prompts. Name a file with one a line .jsonl")
        prompts = [_prompt(entry, f"{path}, entry {number}") for number, entry in enumerate(entries, 1)]
    else:
        lines = {f"{path}, line {number}": line for number, line in enumerate(text.split("\n"), 1)}
        prompts = [
            _prompt(_parsed(line, place) if "json" in kind else line, place)
            for place, line in lines.items()
            if line.strip()
        ]
    if not prompts:
        raise BadInput(f"{path} holds no prompts")
    return prompts


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read((_MOST_MIB << 20) + 1)
    if len(data) > _MOST_MIB << 20:
        raise BadInput(f"{path} is larger than {_MOST_MIB} MiB")
    if (decoded := decode(data)) is None:
        raise BadInput(f"{path} is not text")
    return decoded.text.replace("\r\n", "\n").replace("\r", "\n")


def _parsed(text: str, place: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{place}: {error}") from None


def _prompt(entry: object, place: str) -> str:
    match entry:
        case str(text) | {"prompt": str(text)} | {"text": str(text)} if text.strip():
            if len(text) > _LONGEST:
                raise BadInput(f"{place}: a prompt may have {_LONGEST:,} characters")
            return text.strip().encode(errors="replace").decode()
    raise BadInput(f'{place}: expected some text, or an object with text under "prompt"')
