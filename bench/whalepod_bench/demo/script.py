"""What the demo's model says. It picks a scene by a word of the prompt, and reports real tool results."""

import re
from collections.abc import Callable
from functools import partial

from whalepod_protocol.settings import Mode

from ..simulator import Call, Reply, Request, call
from .features import FEATURES, Feature, test_file
from .project import BUG, FIX, LISTED

OPENING: list[tuple[str, Mode | None]] = [
    ("Fix the failing test", None),
    ("Explain how the tide model works", None),
    ("Print January's almanac", "auto-approve"),
]

_PACE = 45
_READING_PACE = 7
_REFUSED = "That did not go through, so I stop here. The tool said:"

_EXPLANATION = """\
## One wave

`./tides.py` treats the tide as a single cosine, the **principal lunar** constituent. The moon pulls the sea \
into two bulges and the Earth turns through both, so high water comes about twice a day.

```python
def height(time: datetime) -> float:
    phase = hours_since_high_water(time) / PERIOD_HOURS
    return MEAN_LEVEL + AMPLITUDE * math.cos(2 * math.pi * phase)
```

| Constant | Value | Meaning |
|---|--:|---|
| `PERIOD_HOURS` | 12.42 | From one high water to the next |
| `MEAN_LEVEL` | 3.0 m | The sea with no tide |
| `AMPLITUDE` | 2.0 m | Half of the range |

## What it leaves out

1. **The sun.** Its wave has a period of exactly 12 hours. The two drift in and out of step every two \
weeks, which gives spring and neap tides.
2. **The moon's distance.** The orbit is an ellipse, so the pull grows and fades over a month.
3. **The weather.** Low pressure and an onshore wind can add a metre that no table predicts.

A second wave would be a small change:

```python
WAVES = [(12.42, 2.0), (12.00, 0.6)]  # period in hours, amplitude in metres

def height(time: datetime) -> float:
    hours = hours_since_high_water(time)
    return MEAN_LEVEL + sum(a * math.cos(2 * math.pi * hours / p) for p, a in WAVES)
```

> While this streams, try **Stop**, type a message to queue it, or open another chat.
"""

_SUGGESTIONS = """\
The demo's model is scripted, so it cannot really answer that. It knows these:

- **fix** the failing test: an edit and a command to approve, then Undo
- **explain** the tide model: a long answer to stop or guide
- print the **almanac**: live output, while other chats wait for the workspace
- **serve** the project: a background job
- **feet**, **causeway** or **chart**: a small feature to merge from an isolated chat
"""


def respond(request: Request) -> Reply:
    asked = next((prompt for prompt, _ in reversed(request.turns) if prompt != "Continue"), "")
    words = set(re.findall(r"\w+", asked.lower()))
    return next((scene for word, scene in _SCENES.items() if word in words), _search)(request)


def _say(text: str = "", *calls: Call, thinking: str = "") -> Reply:
    return Reply(text, thinking, calls, pace=_PACE)


def _quote(lead: str, request: Request) -> str:
    quoted = "\n".join(f"    {line}" for line in request.results[-1].splitlines()[:12])
    return f"{lead}\n\n{quoted}\n\n"


def _fix(request: Request) -> Reply:
    if request.round == 0:
        reads = [call("read_file", path=f"./{name}") for name in ("test_tides.py", "tides.py")]
        return _say("", *reads, thinking="I should read the test and the code that it calls.")
    result = request.results[-1]
    if request.round == 1:
        if BUG.strip() not in result:
            return _say("`./tides.py` no longer has the bug. Undo the turn that fixed it to see this again.")
        return _say(
            "`timedelta.seconds` leaves out whole days, so the tide repeats every 24 hours and "
            "`test_next_week` fails. It should be `total_seconds()`.",
            call("edit_file", path="./tides.py", search=BUG, replace=FIX),
            thinking="The first test stays within one day and passes. The second is a week on.",
        )
    if request.round == 2 and result.startswith("Edited"):
        return _say("", _run_tests(request))
    if result.startswith("Exit code 0"):
        return _say("Both tests pass. `hours_since_high_water` now counts whole days too.")
    return _say(_quote(_REFUSED, request))


def _run_tests(request: Request, module: str = "") -> Call:
    """Read-only, and so unasked, where there is a sandbox."""
    how = {"readOnly": True} if "readOnly" in str(request.body["tools"]) else {}
    return call("run_terminal_command", command=f"python -m unittest {module}".strip(), **how)


def _explain(request: Request) -> Reply:
    if request.round == 0:
        return _say("", call("read_file", path="./tides.py"), thinking="It is all in one module.")
    return Reply(_EXPLANATION, pace=_READING_PACE)


def _almanac(request: Request) -> Reply:
    if request.round == 0:
        return _say("There is a script for that.", call("run_terminal_command", command="python almanac.py"))
    ran = request.results[-1].startswith("Exit code 0")
    return _say(_quote("The month begins like this:" if ran else _REFUSED, request))


def _serve(request: Request) -> Reply:
    if request.round == 0:
        return _say("", call("start_job", command="python -u -m http.server 0 --bind 127.0.0.1"))
    started = request.results[-1].startswith("Job ")
    return _say(_quote("It runs in the background until you stop it:" if started else _REFUSED, request))


def _add(feature: Feature, request: Request) -> Reply:
    name = feature.module
    if request.round == 0:
        return _say("", call("read_file", path="./README.md"), thinking="What does the project have so far?")
    if request.round == 1:
        changes = [
            call("create_file", path=f"./{name}.py", content=feature.code),
            call("create_file", path=f"./test_{name}.py", content=test_file(feature)),
        ]
        if feature.listed:
            changes.append(
                call("edit_file", path="./README.md", search=LISTED, replace=LISTED + feature.listed)
            )
        return _say(feature.plan, *changes)
    if request.round == 2 and request.results[0].startswith("Created"):
        return _say("", _run_tests(request, f"test_{name}"))
    return _say(
        feature.summary if request.results[-1].startswith("Exit code 0") else _quote(_REFUSED, request)
    )


def _resolve(request: Request) -> Reply:
    if request.round == 0:
        return _say("", call("read_file", path="./README.md"))
    if request.round == 1 and (markers := re.findall(r"[<=>]{7}.*", request.results[-1])):
        edits = (call("edit_file", path="./README.md", search=f"{each}\n", replace="") for each in markers)
        return _say("Each side added a line to the same list, and both belong there.", *edits)
    if request.results[-1].startswith("Edited"):
        return _say("`./README.md` lists both modules. It is ready to merge.")
    return _say("The demo's model is scripted, and can resolve only the list in `./README.md`.")


def _search(request: Request) -> Reply:
    word = max(re.findall(r"\w{3,40}", request.prompt[:1000]), key=len, default="tide")
    if request.round == 0:
        return _say("", call("search_content", query=word), thinking=f"Does the project mention {word}?")
    return _say(_quote(f"I searched the project for `{word}`:", request) + _SUGGESTIONS)


_SCENES: dict[str, Callable[[Request], Reply]] = {
    "resolve": _resolve,
    **{feature.module: partial(_add, feature) for feature in FEATURES},
    "fix": _fix,
    "check": _fix,
    "explain": _explain,
    "almanac": _almanac,
    "serve": _serve,
}
