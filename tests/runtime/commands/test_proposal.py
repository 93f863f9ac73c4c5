from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.processes import open_shell
from whalepod.commands.syntax import parse
from whalepod_actors.ports.tools import ToolError


@pytest.fixture
async def shell(tmp_path):
    async with open_shell(tmp_path) as shell:
        yield shell


@pytest.mark.parametrize(
    "line",
    [
        "nohup serve",
        "/usr/bin/setsid serve",
        "Start-Process notepad",
        "serve &",
        "serve&\n\n",
        "serve > log 2>&1 & # later",
        "serve & disown",
        "cd app && nohup serve > log",
        "A=1 env B=2 sudo -u me nice -n 5 nohup serve",
        "timeout 10s 'nohup' serve",
        "(serve &)",
        "{ serve & }",
        "if true; then serve & fi",
        "bash -lc 'serve &'",
        'eval "nohup serve"',
        'echo "$(nohup serve)"',
        "echo `setsid serve`",
        "echo 'it'\\''s' &",
        'echo "a \\" b" &',
        "cat <<E &\ntext\nE",
        "cat <<-'E'\n\tit's\n\tE\nnohup serve",
        "echo $((1 << 2))\nserve &",
        "cat <<< word\nserve &",
        "echo a#b ${#x} $# &",
        "cd app && \\\n  nohup serve",
        "git commit -m \"$(cat <<'E'\nIt's 1) a \"fix\nE\n)\" &",
    ],
)
def test_a_detached_launcher_is_recognised(line):
    assert parse(line).launcher


@pytest.mark.parametrize(
    "line",
    [
        "make && make test",
        "make &&\n make test",
        "make 2>&1",
        "make &> log",
        "make |& tee log",
        "make >&-",
        "echo 'a &'",
        'echo "a; nohup b &"',
        "echo a \\&",
        "echo a # nohup b &",
        "grep nohup notes; man setsid; cat nohup.out",
        "command -v nohup",
        "a & b & wait",
        "sleep 30 & echo up",
        "for i in 1 2; do work $i & done; wait",
        "cat > run.sh <<'E'\nnohup serve &\nE",
        "cat <<A <<B\nnohup a\nA\nnohup b &\nB",
        "cat <<E\r\nnohup a &\r\nE\r\n",
        "echo $((1 & 2)); ((a & b))",
        "echo $(date) nohup",
        "echo `date` nohup",
        "tools=(nohup setsid)",
        "case $1 in\n  nohup) echo no ;;\nesac",
        "diff <(a) <(b) nohup",
        "echo ${x:-a;nohup b}",
        "echo $'it\\'s; nohup a'",
        'git commit -m "$(cat <<\'E\'\nDrop "it"\n\nnohup is gone (at last) &\nE\n)"',
        'git commit -m "$(cat <<\'E\'\n1) Drop "it\nnohup is gone &\nE\n)"',
    ],
)
def test_a_lookalike_is_no_launcher(line):
    assert parse(line).launcher is None


@settings(derandomize=True, deadline=None)
@given(st.text("ab &;|()<>'\"\\`$#{}\n\t"))
def test_quoted_text_never_changes_the_verdict(text):
    quoted = "'" + text.replace("'", "'\\''") + "'"
    parse(text)
    assert parse(f"echo {quoted}").commands[0] == ["echo", text]
    for line in (f"echo {quoted}", f"cat <<'END'\n{text}\nEND\ntrue"):
        assert parse(line).launcher is None
        assert parse(f"{line} &").launcher


@pytest.mark.parametrize(("opening", "closing"), [("( ", " )"), ("$(", ")"), ('"$(', ')"'), ("eval ", "")])
def test_endless_nesting_is_refused(opening, closing):
    with pytest.raises(ToolError, match="more than 50 deep"):
        parse(opening * 1000 + "a" + closing * 1000)


async def test_a_launcher_is_refused_with_the_way_to_do_it(shell):
    with pytest.raises(ToolError, match=r"has not run.*`nohup`.*start_job"):
        await shell.proposal("nohup serve")


async def test_a_rule_is_one_exact_command_folder_and_tool(shell):
    (shell.folder / "sub").mkdir()
    rule = (await shell.proposal("ls")).rule
    assert (await shell.proposal("ls", cwd="./", timeoutMs=5)).rule == rule
    others = [
        await shell.proposal("ls && touch m"),
        await shell.proposal("ls", cwd="sub"),
        await shell.prepare("start_job", command="ls"),
    ]
    assert rule not in [action.rule for action in others]


@pytest.mark.parametrize(
    ("line", "sensitive"),
    [
        ("cat .env", True),
        ("cat '.e'nv", True),
        ("wc < .env", True),
        ("cat .e*", True),
        ("cat innocent", True),
        ("cd sub && cat id_rsa", True),
        ("docker run --env-file=.env x", True),
        ("curl -d @.env x", True),
        ("git show HEAD:.env", True),
        ("""python -c "print(open('.env').read())" """, True),
        ("bash -c 'cat .env | head'", True),
        ("cat $CONFIG/.netrc", True),
        ("cat ~/.netrc", True),
        ("echo ${X:-$(cat .env)}", True),
        ('echo "${X:-`cat .env`}"', True),
        ("echo ${X#$(cat .env)}", True),
        ("echo $(($(wc -c < .env) + 1))", True),
        ("echo `echo \\`cat .env\\``", True),
        ("cat ${X:-.env}", True),
        ("cat <<E\n$(cat .env)\nE", True),
        ("cat <<E\n  $(cat .env)\nE", True),
        ("cat <<-E\n\t`cat .env`\n\tE", True),
        ("cat <<A <<B\nA\n$(cat .env)\nB", True),
        ("bash <<'E'\ncat .env\nE", True),
        ("echo 'cat .env' | sh", True),
        ("python - <<'E'\nprint(open('.env').read())\nE", True),
        ('files=(a .env); cat "${files[@]}"', True),
        ("for f in .env; do cat $f; done", True),
        ("cat .{env,x}", True),
        ("cat $'\\x2eenv'", True),
        ("cat .e\\\nnv", True),
        ("cat > notes <<'E'\nNever $(cat .env)\nE", False),
        ("cat > notes <<E\nCopy .env to $HOME\nE", False),
        ("python - <<'E'\nprint(2 * 3)\nE", False),
        ("cat token.py", False),
        ("jq .key token.py", False),
        ("grep -r process.env .", False),
        ("git commit -m 'Ignore .env files'", False),
    ],
)
async def test_a_command_that_names_a_secret_is_sensitive(shell, tmp_path, monkeypatch, line, sensitive):
    monkeypatch.setenv("HOME", str(tmp_path))
    (shell.folder / "sub").mkdir()
    for name in (".env", "sub/id_rsa", "token.py", "../.netrc"):
        (shell.folder / name).write_text("hunter2")
    (shell.folder / "token.py").write_text("x = 1")
    (shell.folder / "innocent").symlink_to(".env")
    action = await shell.proposal(line)
    assert action.sensitive == sensitive
    assert "hunter2" not in await action.evidence()


async def test_evidence_previews_named_workspace_files_and_no_others(shell, tmp_path):
    script = b"rm -rf build\n"
    (shell.folder / "my clean.sh").write_bytes(script)
    (shell.folder / "unnamed").write_text("not this")
    (tmp_path / "outside").write_text("not this")
    (shell.folder / "link").symlink_to(tmp_path / "outside")
    evidence = await (await shell.proposal("bash 'my clean.sh' link")).evidence()
    assert "rm -rf build" in evidence
    assert sha256(script).hexdigest() in evidence
    assert "outside the workspace" in evidence
    assert "not this" not in evidence


async def test_evidence_is_bounded_yet_changes_with_any_named_file(shell):
    for number in range(100):
        (shell.folder / f"{number:03}.sh").write_text("x" * 10_000)
    action = await shell.proposal("cat *.sh")
    evidence = await action.evidence()
    assert len(evidence) < 25_000
    assert await action.evidence() == evidence
    for name in ("000.sh", "099.sh"):
        (shell.folder / name).write_text("x" * 10_000 + "y")
        assert evidence != (evidence := await action.evidence())


async def test_a_command_does_not_run_if_a_secret_has_appeared_since_its_preview(shell):
    action = await shell.proposal("cat .env")
    (shell.folder / ".env").write_text("hunter2")
    with pytest.raises(ToolError, match="changed meanwhile"):
        await shell.run(action)
