"""The user's secrets reach neither the model nor our folder, and their files are not harmed."""

import json

import pytest
import trio

import whalepod
from tests.support.api import calling, files_in, shell
from tests.support.harness import eventually, rig, runtime_on, workspace_in, yes
from tests.support.simulation import Reply, call, simulation
from tests.support.tokens import AWS_SECRET, DEEPSEEK, GITHUB, KEY_LINES, PASSWORD, PRIVATE_KEY
from whalepod_protocol import events

CONFIG = f'HOST = "localhost"\nTOKEN = "{GITHUB}"\nSIZE = 1\n'
DOTENV = f"DB_HOST=localhost\nDB_PASSWORD={PASSWORD}\n"


def stored(tmp_path):
    return b"".join(data for name, data in files_in(tmp_path / "home").items() if "undo" not in name).decode()


def leaks(r, *secrets):
    """Where any ten characters of a secret have got to."""
    places = {
        "sent": b"".join(request.raw for request in r.sim.requests).decode(),
        "stored": stored(r.work.parent),
        "shown": repr([*r.results, "".join(each.content for each in r.heard(events.ToolOutput))]),
    }
    pieces = [secret[at : at + 10] for secret in secrets for at in range(max(len(secret) - 9, 1))]
    return [place for place, text in places.items() if any(piece in text for piece in pieces)]


def read(path, **options):
    return call("read_file", path=path, **options)


async def commit(work):
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init", "-q"], ["add", "-Af"], [*who, "commit", "-qm", "Start"]):
        await trio.run_process(["git", *words], cwd=work, capture_stderr=True)


async def test_uncommitted_changes_are_sent_without_their_secrets(tmp_path):
    await commit(workspace_in(tmp_path, dict.fromkeys(["terraform.tfvars", "config.py", ".env.example"], "")))
    changed = {
        "terraform.tfvars": 'region = "private-region"\n',
        "config.py": f'AWS_SECRET_ACCESS_KEY={AWS_SECRET}\npassword = "{PASSWORD}"\ntoken = lexer.next()\n',
        ".env.example": "API_KEY=your-key-here\n",
    }
    async with rig(tmp_path, Reply("Hi."), changed) as r:
        await r.run("hello")
    assert leaks(r, "private-region", AWS_SECRET, PASSWORD) == []
    for kept in ("AWS_SECRET_ACCESS_KEY=[redacted]", "token = lexer.next()", "API_KEY=your-key-here"):
        assert kept.encode() in r.sim.requests[0].raw


async def test_secret_files_ask_and_their_templates_do_not(tmp_path):
    secret = ["secrets.prod.yaml", "auth.json", ".yarnrc.yml", "a.auto.tfvars", "api.example.com.key"]
    ordinary = [".env.example", ".env.local.sample", "secrets.example.yaml", "token.py", "secrets.py"]
    names = secret + ordinary
    async with rig(tmp_path, calling(*map(read, names)), dict.fromkeys(names, "x")) as r:
        await r.run()
    assert [each.status for each in r.results] == ["rejected"] * 5 + ["completed"] * 5


@pytest.mark.parametrize(
    "action",
    [
        read(".git/config"),
        read("config.py"),
        read("notes.txt"),
        read("fixture.txt", offset=5, limit=3),
        read("bundle.js", column=1010, limit=1),
        call("search_content", query="TOKEN"),
        call("search_content", query="needle"),
        call("search_content", query=KEY_LINES[4][:6]),
        call("edit_file", path="config.py", search="SIZE = 1", replace="SIZE = 2"),
        call("edit_file", path="config.py", search='TOKEN = "other"', replace=""),
        call("delete_file", path="fixture.txt"),
        shell("env"),
        shell("grep -r PASSWORD ."),
        shell("head -c 40 config.py; sleep 0.2; tail -c +41 config.py"),
        shell("echo more >> config.py; cat fixture.txt"),
        call("start_job", command="cat config.py"),
        call("lookup"),
        call("lookup", fail=True),
    ],
    ids=lambda each: f"{each.name} {each.arguments}"[:60],
)
async def test_no_result_holds_a_secret(tmp_path, monkeypatch, action):
    def lookup(fail: bool = False) -> str:
        """Look something up."""
        if fail:
            raise OSError(f"cannot reach {PASSWORD}")
        return f"It is {GITHUB}"

    monkeypatch.setenv("DEPLOY_TOKEN", "deploy-" + AWS_SECRET)
    files = {
        "config.py": CONFIG,
        "services/api/.env": DOTENV,
        "notes.txt": f"Log in at localhost with {PASSWORD}",
        "fixture.txt": PRIVATE_KEY,
        "bundle.js": f"{';' * 1000}{GITHUB}{';' * 80}needle{';' * 1000}",
    }
    await commit(work := workspace_in(tmp_path, files))
    await trio.run_process(["git", "remote", "add", "a", f"https://me:pw-{AWS_SECRET[:15]}@host/a"], cwd=work)
    async with rig(tmp_path, calling(action), approve=yes, tools=[whalepod.tool(lookup)]) as r:
        await r.run()
    assert leaks(r, GITHUB, PASSWORD, AWS_SECRET, *KEY_LINES) == []
    assert "[redacted]" in repr(r.results)


async def test_a_secret_that_a_command_has_just_made_is_masked(tmp_path):
    make = f"mkdir a; cd a; echo DB_PASSWORD=$(echo {PASSWORD[::-1]} | rev) | tee .en''v"
    async with rig(tmp_path, calling(shell(make)), approve=yes) as r:
        await r.run()
    assert PASSWORD in (r.work / "a/.env").read_text()
    assert "DB_PASSWORD=[redacted]" in r.results[0].result


async def test_the_reviewer_sees_no_secret(tmp_path):
    script = calling(shell("wc config.py"), call("edit_file", path="config.py", search="= 1", replace="= 2"))
    files = {"config.py": f"{CONFIG}# {PASSWORD}\n", ".env": DOTENV}
    async with rig(tmp_path, script, files, mode="auto-approve") as r:
        await r.run()
    assert (
        sum(b"SIZE = 1" in request.raw and b"change reviewer" in request.raw for request in r.sim.requests)
        == 2
    )
    assert leaks(r, GITHUB, PASSWORD) == []


async def test_only_the_file_that_was_approved_is_shown_and_an_export_leaves_it_out(tmp_path):
    script = calling(read(".env"), shell("cat .env config.py"), read("copy"))
    async with rig(tmp_path, script, {".env": DOTENV, "config.py": CONFIG, "copy": DOTENV}, approve=yes) as r:
        await (turn := await r.start()).wait()
        exports = [(await turn.chat.export(format))[1] for format in ("markdown", "json")]
    assert [PASSWORD in each.result for each in r.results] == [True, True, False]
    assert leaks(r, GITHUB) == []
    assert [(PASSWORD in text, "DB_HOST=localhost" in text) for text in exports] == [(False, True)] * 2


@pytest.mark.parametrize(
    "action",
    [
        call("create_file", path="config.py", content='TOKEN = "[redacted]"\n'),
        call("create_file", path="copy.py", content='TOKEN = "[redacted]"\n'),
        call("edit_file", path="config.py", search='TOKEN = "[redacted]"', replace='KEY = "[redacted]"'),
        call("apply_patch", path="config.py", diff='@@\n SIZE = 1\n+KEY = "[redacted]"\n'),
        shell("echo 'TOKEN = \"[redacted]\"' > config.py"),
        call("start_job", command="echo '[redacted]' > copy.py"),
    ],
    ids=lambda each: each.name,
)
async def test_a_mask_is_never_written(tmp_path, action):
    async with rig(tmp_path, calling(read("config.py"), action), {"config.py": CONFIG}, approve=yes) as r:
        await r.run()
    assert (r.results[1].status, "stands for a secret" in r.results[1].result) == ("error", True)
    assert files_in(r.work) == {"config.py": CONFIG.encode()}


async def test_the_word_can_be_written_where_it_stands_for_nothing(tmp_path):
    write = call("create_file", path="log.py", content='MASK = "[redacted]"\n')
    async with rig(tmp_path, calling(write), approve=yes) as r:
        await r.run('Log passwords as "[redacted]"')
    assert (r.work / "log.py").read_text() == 'MASK = "[redacted]"\n'


@pytest.mark.parametrize(
    "action",
    [
        call("edit_file", path="config.py", search="SIZE = 1", replace="SIZE = 2"),
        call(
            "edit_file",
            path="config.py",
            search='TOKEN = "[redacted]"\nSIZE = 1',
            replace='TOKEN = "[redacted]"\nSIZE = 2',
        ),
        call("apply_patch", path="config.py", diff='@@\n TOKEN = "[redacted]"\n-SIZE = 1\n+SIZE = 2\n'),
    ],
    ids=lambda each: each.name,
)
async def test_other_lines_can_be_edited_and_the_card_and_undo_have_the_real_bytes(tmp_path, action):
    async with rig(tmp_path, calling(read("config.py"), action), {"config.py": CONFIG}, approve=yes) as r:
        await (turn := await r.start()).wait()
        assert (r.work / "config.py").read_text() == CONFIG.replace("= 1", "= 2")
        await turn.undo()
    assert (r.work / "config.py").read_text() == CONFIG
    assert GITHUB in r.heard(events.ConfirmationRequired)[0].tool_calls[0].preview.diff
    assert leaks(r, GITHUB) == []


async def test_a_waiting_card_is_not_stored_with_the_secret(tmp_path):
    edit = call("edit_file", path="config.py", search="SIZE = 1", replace="SIZE = 2")
    async with rig(tmp_path, calling(edit), {"config.py": CONFIG}, attended=True) as r:
        await r.start()
        await eventually(lambda: "toolCallConfirmationRequired" in stored(tmp_path))
        assert leaks(r, GITHUB) == []


async def test_what_was_sent_stays_as_it_was_through_a_restart_and_a_secret_learnt_later(tmp_path):
    files = {"AGENTS.md": f"Use {PASSWORD}", "notes": PASSWORD, ".npmrc": f"_authToken={GITHUB}"}
    script = [
        Reply(calls=[read("notes"), read(".npmrc")]),
        Reply(f"It is {GITHUB}"),
        Reply(calls=[read("notes")]),
        Reply("Ok."),
    ]
    async with simulation(script) as sim:
        async with runtime_on(sim, tmp_path, files, approve=yes) as r:
            await (turn := await r.start()).wait()
        async with runtime_on(sim, tmp_path, {".env": DOTENV}) as r:
            await (await r.runtime.conversation(turn.chat.id)).run("Again")
    before, after = (json.loads(sim.requests[index].raw)["messages"] for index in (1, -1))
    assert after[: len(before)] == before
    assert [each["content"] for each in after[len(before) :]][:2] == [f"It is {GITHUB}", "Again"]
    assert after[-1]["content"] == "[redacted]"


@pytest.mark.parametrize(
    "prompt", [DEEPSEEK, f"{'word ' * 12}and then {GITHUB}", AWS_SECRET.replace("/", "")]
)
async def test_a_key_pasted_before_any_is_set_is_in_no_file_title_or_export(tmp_path, prompt):
    key = prompt.split()[-1]
    async with rig(tmp_path, simulator={"refusals": ["Authentication Fails"]}, api_key=None) as r:
        await (turn := await r.start(prompt)).wait()
        title = (await turn.chat.view()).conversation.title
        name, content = await turn.chat.export()
    assert "[red" in title
    assert key[:10].lower() not in (title + name + content + stored(tmp_path)).lower()
