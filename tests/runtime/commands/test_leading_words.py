"""Which leading words are offered for a line, and which lines they cover."""

import random
import shutil
import subprocess
import sys

import pytest

from whalepod.commands.leading import leading_words
from whalepod.commands.syntax import parse


def is_covered(line, *rules):
    commands = leading_words(line, parse(line))
    return bool(commands) and all({*rules} & {*each.covering} for each in commands)


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("npm test 2>&1 | tail -60", ["npm test", "tail"]),
        ("npm run build -- --watch", ["npm run build"]),
        ("cd web/app && git status -s", ["cd web/app", "git status"]),
        ("gh pr view 12", ["gh pr view"]),
        ("make -j4", ["make"]),
        ("grep FAIL log", ["grep"]),
        ("python3.12 -m pytest tests -q", ["python3.12 -m pytest"]),
        ("python manage.py test", ["python manage.py"]),
        ("bash ./run.sh -v", ["bash ./run.sh"]),
        ("uv run pytest -q", ["uv run pytest"]),
        ("timeout 60 npm test a", ["timeout 60 npm test"]),
        ("'my tool' -v", ["'my tool'"]),
        *[
            (line, [""])
            for line in (
                *("rm -rf build", "/bin/rm a", "sudo rm a", "xargs -0 rm", "sudo -u me make", "env A=1 make"),
                *("bash", "python -c 'print(1)'", "python -m", "node -e 1", "uv run python", "npx -y x"),
                *("git -C sub push", "find . -delete", "printf -v PATH x", "read PATH", "$CC a.c"),
            )
        ],
    ],
)
def test_the_words_that_are_offered(line, offered):
    assert [each.usual for each in leading_words(line, parse(line))] == offered


@pytest.mark.parametrize(
    "line",
    [
        "npm test",
        "'npm' \"test\" -- -t 'a; b' *.js",
        "npm test >/dev/null 2>&1 || tail < log",
        '# Again\n(npm test "$HOME" $(tail log))\ntail -1',
    ],
)
def test_a_line_of_covered_commands_is_covered(line):
    assert is_covered(line, "npm test", "tail")


@pytest.mark.parametrize(
    "line",
    [
        *("npm", "npm testing", "./npm test", "npm $X test", "npm test; rm a", "npm test & tail"),
        *("npm test $(rm a)", "npm test `rm a`", "npm test <(rm a)", "npm test ${X:-`rm a`}", "tail ${X@P}"),
        *("A=1 npm test", "A=1; npm test", "export A=1; npm test", "tail ${A:=1}", "tail $((A = 1))"),
        *("for PATH in .; do npm test; done", "npm test {A}>/dev/null", "tail() { tail; }"),
        *("npm test > a", "npm test >> a", "npm test &> a", "npm test >& a", "(npm test) 2> a", "tail; > a"),
        *("tail <<E\n `rm a`\nE", "tail \\ #; rm a", "tail\n\\rm a", "tail\n\\\nrm a", "npm test\\\ning"),
        *("npm test\r", "npm test\\ ", 'tail "é', "tail < /dev/tcp/a/1", "npm test 'a", "bash -c 'npm test'"),
    ],
)
def test_a_line_that_does_anything_else_is_not(line):
    assert not is_covered(line, "npm test", "tail")


PIECES = [
    *(
        " ",
        " ",
        " ",
        "ok go",
        "; ok go ",
        "\nok go ",
        "bad",
        " bad",
        "x",
        "=",
        "-",
        "2",
        "#",
        " #",
        "\n",
        "\t",
    ),
    *(";", "|", "&&", "&", "(", ")", "$(", "$(ok go ", "$", "$x", "${x}", "{", "}", "`", "!", "'", '"', "''"),
    *('""', "\\", "\\\n", " \\\n", ">", "<", " 2>&1", " >/dev/null", "[", "]", "==", "=~"),
]


def random_lines(seed, count):
    dice = random.Random(seed)
    for _ in range(count):
        before, after = (dice.choices(PIECES, k=dice.randint(*span)) for span in ((0, 1), (1, 7)))
        yield "".join([*before, "ok go", *after])


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="needs bash")
def test_bash_runs_nothing_else_for_a_covered_line(tmp_path):
    lines = [line for line in random_lines(1, 5000) if is_covered(line, "ok go")]
    assert len(lines) > 200
    script = """
        ok() { [ "$1" = go ] || printf '%q\\n' "$line" >&3; }
        command_not_found_handle() { printf '%q\\n' "$line" >&3; }
        PATH=/nowhere
        while IFS= read -r -d '' line; do (eval "$line") 3>&1 >/dev/null 2>&1 </dev/null; done
    """
    ran = subprocess.run(
        ["bash", "-c", script], input="\0".join([*lines, ""]), text=True, cwd=tmp_path, capture_output=True
    )
    assert ran.stdout.splitlines() == []
    assert list(tmp_path.iterdir()) == []
