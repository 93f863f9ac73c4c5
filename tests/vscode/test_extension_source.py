"""What can be checked of the extension without starting VS Code."""

import json
import random
import re
import shutil
import subprocess
from importlib.metadata import version

import pytest

from tests.support.built import CHECKOUT
from tests.support.prerequisites import need
from whalepod.workspace.diffs import unified_diff

EXTENSION = CHECKOUT / "bridge" / "vscode"
REBUILD = """
import { readFileSync } from "node:fs";
import { sidesOf } from "./src/diff/sides";
const diffs = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(diffs.map((diff) => sidesOf(diff, (first, last) => `<${first} ${last}>`))));
"""


def read(name):
    return json.loads((EXTENSION / name).read_text(encoding="utf-8"))


def rebuild(diffs):
    esbuild = need(
        shutil.which("esbuild", path=EXTENSION / "node_modules" / ".bin"), "`make vsix` to have run"
    )
    script = subprocess.check_output(
        [esbuild, "--bundle", "--platform=node"], input=REBUILD, cwd=EXTENSION, text=True
    )
    return json.loads(subprocess.check_output(["node", "-e", script], input=json.dumps(diffs).encode()))


def lines_of(text):
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def fill_gaps(side, new):
    return re.sub(r"<(\d+) (\d+)>\n", lambda gap: "".join(lines_of(new)[int(gap[1]) - 1 : int(gap[2])]), side)


def test_a_recorded_diff_gives_back_both_texts():
    dice = random.Random(0)
    awkward = [
        "\n",
        "a\r\n",
        "-- x\n",
        "++ y\n",
        "@@ -1 +1 @@\n",
        "\\ No newline at end of file\n",
        "\t鲸\u2028\n",
    ]
    pairs = [(None, "new\n"), ("gone", None), ("end", "end\n")]
    while len(pairs) < 300:
        old = [dice.choice([f"line {number}\n", *awkward]) for number in range(dice.randrange(40))]
        new = list(old)
        for _ in range(dice.randrange(1, 4)):
            at = dice.randrange(len(new) + 1)
            new[at : at + dice.randrange(3)] = dice.sample(awkward, dice.randrange(3))
        pairs += [tuple("".join(side) + dice.choice(["", "", "tail"]) for side in (old, new))] * (old != new)

    rebuilt = rebuild([unified_diff("./a", old, new) for old, new in pairs])
    for (old, new), sides in zip(pairs, rebuilt, strict=True):
        old, new = old or "", new or ""
        before, after = fill_gaps(sides["before"], new), fill_gaps(sides["after"], new)
        unrecorded_end = new.removeprefix(after)
        assert (before + unrecorded_end, after + unrecorded_end) == (old, new)


def test_a_diff_that_was_cut_short_says_so_on_both_sides():
    (sides,) = rebuild([unified_diff("./a", "", "line\n" * 100, limit=50)])
    assert all(side.endswith("cut short here\n") for side in sides.values())


@pytest.mark.parametrize("language", ["es", "zh-cn"])
def test_every_phrase_is_translated(language):
    named = set(re.findall(r'"%(\w+)%"', json.dumps(read("package.json"))))
    assert named == set(read("package.nls.json")) == set(read(f"package.nls.{language}.json"))
    source = "".join(path.read_text(encoding="utf-8") for path in (EXTENSION / "src").rglob("*.ts"))
    bundle = read(f"l10n/bundle.l10n.{language}.json")
    assert set(bundle) == set(re.findall(r'l10n\.t\(\s*"([^"]+)"', source))
    for english, translated in bundle.items():
        assert set(re.findall(r"{\d}", english)) == set(re.findall(r"{\d}", translated))


def test_a_workspace_cannot_choose_a_program():
    settings = read("package.json")["contributes"]["configuration"]["properties"].values()
    assert {setting.get("scope") for setting in settings if setting["type"] != "boolean"} == {"machine"}


def test_the_extension_has_the_wheels_version():
    assert read("package.json")["version"] == version("whalepod")
