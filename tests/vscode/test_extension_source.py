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
from whalepod.workspace.diffs import line_diff
from whalepod_protocol.codec import encode
from whalepod_protocol.diffs import read_unified, unified

EXTENSION = CHECKOUT / "bridge" / "vscode"
REBUILD = """
import { readFileSync } from "node:fs";
import { sidesOf } from "./src/diff/sides";
const diffs = JSON.parse(readFileSync(0, "utf8"));
const labels = { unchanged: (first, last) => `${first}-${last}`, cut: "cut", unknownEnd: "end?" };
console.log(JSON.stringify(diffs.map((diff) => sidesOf(diff, labels))));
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
    return json.loads(subprocess.check_output(["node", "-e", script], input=encode(diffs)))


def lines_of(text):
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def fill_gaps(side, text):
    """Each stand-in becomes the line that has its number in the file."""
    lines = zip(lines_of(side), lines_of(text), strict=True)
    return "".join(real if shown.startswith("⋯") else shown for shown, real in lines)


def test_a_recorded_diff_gives_back_both_texts_with_each_line_at_its_number():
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

    rebuilt = rebuild([line_diff("./a", old, new) for old, new in pairs])
    for (old, new), sides in zip(pairs, rebuilt, strict=True):
        old, new = old or "", new or ""
        assert (fill_gaps(sides["before"], old), fill_gaps(sides["after"], new)) == (old, new)
        assert sides["before"].count("⋯") == sides["after"].count("⋯")


def test_what_a_diff_leaves_out_is_marked_on_both_sides():
    rest = "line\n" * 100
    edit = line_diff("./a", f"a\n{rest}", f"b\n{rest}")
    diffs = [line_diff("./a", "", rest, limit=50), edit, read_unified(unified(edit))]
    ends = [{lines_of(side)[-1] for side in sides.values()} for sides in rebuild(diffs)]
    assert ends == [{"⋯ cut ⋯\n"}, {"⋯ 5-101 ⋯\n"}, {"⋯ end? ⋯\n"}]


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
