"""The project's tests run in a checkout, and test that checkout's code."""

import contextlib
import http.server
import json
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
import trio

import whalepod
from tests.runtime.commands.test_visible import Window
from tests.support.deepseek import Vault
from tests.support.harness import rig, yes
from tests.support.isolated import IDENTITY, isolated
from tests.support.mcp_server import Fake
from tests.support.prerequisites import need
from tests.support.project import INSTALL, SET_UP, install, manifest
from tests.support.repository import repository, shell, tree, write
from tests.support.simulation import Reply, call
from whalepod.commands.visible import VisibleTerminal
from whalepod.system.sandbox import trial
from whalepod.system.sandbox.bubblewrap import Bubblewrap
from whalepod_protocol import events

FILES = {
    ".gitignore": "node_modules/\ndist/\n__pycache__/\n",
    "src/answer/__init__.py": "VALUE = 42\n",
    "packages/own/index.js": "the workspace's\n",
    "pyproject.toml": manifest("answer"),
}
TEST = ".venv/bin/python -c 'import answer; assert answer.VALUE == 42, answer.VALUE'"
BREAK = "echo 'VALUE = 7' > src/answer/__init__.py"
ACCESS = {
    "read_only": ("auto-approve", {"readOnly": True}),
    "confined": ("auto-approve", {}),
    "full": ("full-access", {}),
}


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    work = repository(tmp_path / "work", FILES, IDENTITY)
    install(work, "answer")
    write(
        work, {"node_modules/dep/a.js": "lent a\n", "node_modules/dep/b.js": "lent b\n", "dist/old": "old\n"}
    )
    shell(work, "ln -s ../packages/own node_modules/own; ln -s dep node_modules/alias")
    return work


@pytest.fixture
def sandbox():
    if sys.platform != "linux":
        pytest.skip("folders are lent only on Linux")
    need(shutil.which("bwrap"), "bubblewrap")


class Model:
    """Makes the calls that it is given, one a turn."""

    def __init__(self):
        self.calls, self.prompts = [], []

    def __call__(self, request):
        if request.round == 0:
            self.prompts.append(str(request.messages[-1]["content"]))
        return Reply(calls=[self.calls.pop()]) if self.calls else Reply("Done.")


class Session:
    def __init__(self, opened, model, chat, folder):
        self.rig, self.model, self.chat, self.folder = opened, model, chat, folder

    async def call(self, name, **arguments):
        self.model.calls.append(call(name, **arguments))
        await self.chat.run("Go")
        return self.rig.results[-1].result

    async def run(self, command, **arguments):
        return await self.call("run_terminal_command", command=command, **arguments)

    async def output(self, command, **arguments):
        status, _, output = (await self.run(command, **arguments)).partition("\n")
        assert status == "Exit code 0.", output
        return output

    @property
    def warnings(self):
        asked = self.rig.heard(events.ConfirmationRequired)
        return [approval.preview.note for each in asked for approval in each.tool_calls]


@contextlib.asynccontextmanager
async def session(tmp_path, changes=":", resuming=None, **options):
    model = Model()
    async with rig(tmp_path, model, **{"mode": "full-access", **options}) as opened:
        if resuming:
            yield Session(opened, model, opened.runtime.chat(resuming.chat.id), resuming.folder)
        else:
            yield Session(opened, model, *await isolated(opened, changes))


# With the sandbox


@pytest.mark.parametrize("access", ACCESS)
@pytest.mark.parametrize("visible", [False, True], ids=["headless", "visible"])
async def test_an_editable_install_leads_to_the_checkouts_code(tmp_path, work, sandbox, access, visible):
    mode, arguments = ACCESS[access]
    host = whalepod.Host(secrets=Vault(), terminal=VisibleTerminal(Window().open) if visible else None)
    before = tree(work)
    async with session(tmp_path, BREAK, mode=mode, host=host) as s:
        result = await s.run(
            f"env | grep ^P.D=; id -u; git status -s; git log --format=%s; {TEST}", **arguments
        )
        assert result.startswith(
            f"Exit code 1.\nPWD={work}\n{os.getuid()}\n M src/answer/__init__.py\nfirst\n"
        )
        assert "AssertionError: 7" in result
        assert [e.access for e in s.rig.heard(events.ToolCallMoved) if e.status == "running"] == [access]
    assert tree(work) == before


@pytest.mark.parametrize("access", ["confined", "full"])
async def test_a_reinstall_stays_in_the_checkout_and_outlasts_a_restart(tmp_path, work, sandbox, access):
    version = ".venv/bin/python -c 'import importlib.metadata as m; print(m.version(\"answer\"))'"
    before = tree(work)
    async with session(tmp_path, mode=ACCESS[access][0]) as first:
        write(first.folder, {"pyproject.toml": manifest("answer", "2")})
        await first.output(INSTALL)
    assert tree(work) == before
    async with session(tmp_path, resuming=first) as s:
        assert await s.output(version) == await s.output(version, readOnly=True) == "2"
        report = await s.chat.merge()
    assert (report.paths, report.left_behind) == (["./pyproject.toml"], ("./.venv/",))
    assert "install them in the workspace" in report.note
    assert shell(work, version) == "1\n"


async def test_a_check_tests_what_will_land_and_using_a_folder_is_no_change(tmp_path, work, sandbox):
    async with session(tmp_path, BREAK) as s:
        assert "AssertionError: 7" in (await s.chat.merge(check=TEST)).output
        write(s.folder, {"src/answer/__init__.py": "VALUE = 6 * 7\n"})
        report = await s.chat.merge(
            check=f"{TEST} && touch node_modules/dep/a.js && mkdir node_modules/.cache"
        )
    assert (report.status, report.note) == ("merged", "")


@pytest.mark.parametrize("mode", ["auto-approve", "full-access"])
async def test_a_job_shares_its_folders_with_commands_also_of_another_runtime(tmp_path, work, sandbox, mode):
    job = "until [ -e dist/go ]; do sleep 0.02; done; cat dist/go; echo answered > dist/old"
    async with session(tmp_path, mode=mode) as s:
        name = (await s.call("start_job", command=job)).split()[1].rstrip(":")
        assert "While a job runs" in await s.call("create_file", path="dist/new", content="x")
        assert await s.output("cat dist/old", readOnly=True) == "old"
        async with session(tmp_path, resuming=s, mode=mode) as other:
            await other.chat.run_command("echo asked > go; mv go dist/go")
        assert "Exit code 0.\nasked" in await s.call("read_job", id=name, waitMs=30_000)
        assert await s.call("read_file", path="dist/old") == "answered\n"
        await s.chat.discard_checkout()
    assert not s.folder.parent.exists()
    assert os.listdir(work / "dist") == ["old"]


async def test_a_hook_tests_the_checkouts_code(tmp_path, work, sandbox):
    hook = {"type": "command", "command": f"(grep -o Stop; {TEST}) > said 2>&1; true"}
    write(tmp_path, {"home/settings.json": json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})})
    async with session(tmp_path, BREAK) as s:
        await s.chat.run("Go")
    said = (s.folder / "said").read_text()
    assert said.startswith("Stop")
    assert "AssertionError: 7" in said


async def test_file_tools_and_commands_see_the_same_lent_files(tmp_path, work, sandbox):
    before = tree(work)
    async with session(tmp_path, "echo changed > packages/own/index.js") as s:
        assert (await s.call("read_file", path=f"{work}/node_modules/alias/a.js")).startswith("lent a\n")
        assert (await s.call("read_file", path="node_modules/own/index.js")).startswith("changed\n")
        await s.call("edit_file", path="node_modules/dep/a.js", search="lent a", replace="lent and edited")
        edit = s.rig.results[-1].generation_id
        await s.call("create_file", path="node_modules/dep/c.js", content="lent beside\n")
        assert "Use a command" in await s.call("delete_file", path="node_modules/dep/b.js")
        await s.output(f"rm node_modules/dep/b.js; ln -s {work}/dist/old absolute")
        assert await s.output("cat node_modules/dep/*") == "lent and edited\nlent beside"

        assert (await s.call("read_file", path="absolute")).startswith("old\n")
        assert "does not exist" in await s.call("read_file", path="node_modules/dep/b.js")
        found = await s.call("find_files", pattern="node_modules/**", includeIgnored=True)
        assert found.split() == ["./node_modules/dep/a.js", "./node_modules/dep/c.js"]
        assert "./dist/old" in await s.call("find_files", pattern="old", includeIgnored=True)
        for path in ("./", "node_modules"):
            hits = await s.call("search_content", query="lent ", path=path, includeIgnored=True)
            assert (hits.count("lent "), hits.count("lent and edited")) == (2, 1)
        assert "home = " in await s.call("search_content", query="home", path=".venv/pyvenv.cfg")
        assert (await s.call("list_directory", path="node_modules")).split()[:2] == ["alias/", "dep/"]
        assert (await s.call("list_directory", path="node_modules/dep")).split() == ["a.js", "c.js"]

        await s.chat.undo(edit)
        assert await s.output("cat node_modules/dep/a.js") == "lent a"
        await s.output("rm -r node_modules/dep; mkdir node_modules/dep")
        assert "does not exist" in await s.call("read_file", path="node_modules/dep/a.js")
    assert tree(work) == before


@pytest.mark.parametrize("mode", ["auto-approve", "full-access"])
async def test_a_lent_folder_is_removed_at_the_first_try(tmp_path, work, sandbox, mode):
    write(work, {"packages/own/node_modules/x.js": "x\n", "src/dist/kept": "kept\n"})
    before = tree(work)
    async with session(tmp_path, mode=mode, approve=yes) as s:
        await s.output("rm node_modules/dep/a.js; touch node_modules/own.js")
        assert (
            await s.output("rm -rf node_modules/ && mkdir node_modules && ls -A node_modules")
            == "(no output)"
        )
        await s.output(f"rm -f nothing; rm -r '{work}/.venv' dist 2>/dev/null")
        await s.output("cd packages && rm -fr */node_modules")
        left = "ls -d .venv dist node_modules/* packages/own/* src/dist/* 2>/dev/null || true"
        assert await s.output(left) == "packages/own/index.js\nsrc/dist/kept"
        assert await s.output(left, readOnly=True) == "packages/own/index.js\nsrc/dist/kept"
    assert tree(work) == before


async def test_a_lent_folder_that_is_not_removed_after_all_stays_lent(tmp_path, work, sandbox):
    async with session(tmp_path) as s:
        for line in "cat dist/old; exit; rm -rf dist", "rm -f x || rm -rf dist; cat dist/old":
            assert await s.output(line) == "old"
        assert "Exit code 1" in await s.run("rm nothing && rm -rf dist")
        assert await s.output("cat dist/old") == "old"


async def test_a_build_that_removes_its_lent_folder_works_when_run_again(tmp_path, work, sandbox):
    async with session(tmp_path) as s:
        build = "sh -c 'rm -rf dist' && mkdir dist && touch dist/new && ls dist"
        assert "lent no more: dist. Run it again" in await s.run(build)
        assert await s.output(build) == await s.output("ls dist", readOnly=True) == "new"
    assert os.listdir(work / "dist") == ["old"]


async def test_secrets_are_shown_and_hidden_as_in_the_workspace(tmp_path, work, sandbox, own_home):
    write(work, {".env": "A=1\n", "dist/deep/.env": "B=2\n", "dist/deep/plain": "plain\n"})
    everything = "cat .e* dist/deep/.e* dist/deep/plain 2>/dev/null; ls " + str(tmp_path / "home")
    async with session(tmp_path, mode="auto-approve", approve=yes) as s:
        assert await s.output(everything, readOnly=True) == "plain\ncheckouts"
        assert "thrown away: ./made (created)." in await s.run("touch made dist/made", readOnly=True)
        assert await s.output("find . -name '.e*' -size +0 | sort") == "./.env\n./dist/deep/.env"


async def test_no_link_leads_a_mount_elsewhere(tmp_path, work, sandbox):
    write(tmp_path, {"private/letter": "Dear diary"})
    shell(work, f"echo /linked >> .gitignore; ln -s {tmp_path}/private linked")
    async with session(tmp_path, f"ln -s {tmp_path}/private dist", mode="auto-approve") as s:
        assert await s.output("cat dist/letter linked/letter 2>/dev/null; ls -d .venv") == ".venv"
        assert "Missing: linked" in s.model.prompts[0]


async def test_a_workspace_that_is_a_part_of_its_repository(tmp_path, sandbox):
    files = {".gitignore": "lent/\n", "work/a": "the workspace's\n"}
    write(repository(tmp_path / "top", files), {"lent/x": "above\n", "work/lent/x": "inside\n"})
    model = Model()
    async with rig(tmp_path / "top", model, mode="auto-approve") as opened:
        s = Session(opened, model, *await isolated(opened, "echo own > a"))
        # Whalepod's folder is in this repository, so the checkout stays at its real path.
        assert await s.output("cat a; git status -s; ls") == "own\n M a\na"
        assert "Missing: lent, work/lent" in model.prompts[0]
    shutil.rmtree(tmp_path / "top" / "home")
    (tmp_path / "work").symlink_to(tmp_path / "top" / "work")
    async with session(tmp_path, "echo own > a", mode="auto-approve") as s:
        assert await s.output("cat a lent/x ../lent/x") == "own\ninside\nabove"
        output = await s.output("cat a lent/x; git status -s", readOnly=True)
        assert output.startswith("own\ninside\n M a\n\n[The rest of this repository is outside")


async def test_where_only_bubblewrap_may_mount_it_runs_at_its_real_path(tmp_path, work, sandbox, monkeypatch):
    monkeypatch.setattr(trial, "_bubblewraps", lambda program: [Bubblewrap(program)])
    async with session(tmp_path, mode="auto-approve", checkout_setup={str(work): SET_UP}) as s:
        if "usage" in await s.run("true", readOnly=True) or s.rig.heard(events.NoticeAdded):
            pytest.skip("this bubblewrap is older than 0.11")
        for arguments in ({}, {"readOnly": True}):
            result = await s.run(f"{BREAK}; git log --format=%s && {TEST}", **arguments)
            assert result.startswith("Exit code 1.\nfirst")
            assert "AssertionError: 7" in result


# Programs outside the view


@pytest.fixture
def writer():
    """A server of the user's, which writes whichever file it is asked to."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            Path(self.path).write_text("written")
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield f"python -c 'import sys, urllib.request as u; u.urlopen(\"{url}\" + sys.argv[1])'"
        server.shutdown()


@pytest.mark.parametrize("options", [{"mode": "auto-approve"}, {}, {"sandbox": "off"}], ids=str)
async def test_a_server_outside_is_given_the_real_path_or_the_user_is_warned(
    tmp_path, work, sandbox, writer, options, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    before = tree(work)
    async with session(tmp_path, approve=lambda request: False, **options) as s:
        await s.output(f"{writer} $PWD/x")
        assert (s.folder / "x").read_text() == "written"
        assert s.warnings == []
        await s.run(f"{writer} $PWD/y; {writer} {work}/y")
        (warning,) = s.warnings
        assert "the workspace's own path" in warning
    assert tree(work) == before


async def test_docker_gets_the_real_path_also_from_a_recipe(tmp_path, work, sandbox, monkeypatch):
    write(tmp_path, {"bin/docker": "#!/bin/sh\npwd -P\n", "bin/make": "#!/bin/sh\ndocker\n"})
    shell(tmp_path, "chmod +x bin/*")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    async with session(tmp_path) as s:
        assert await s.output(f"docker compose up && {TEST}") == str(s.folder)
        assert await s.output("make") == str(work)
        write(s.folder, {"Makefile": "all:\n\tdocker compose up\n"})
        assert await s.output("make") == str(s.folder)


async def test_an_mcp_server_is_given_the_real_path_or_the_user_is_warned(tmp_path, work):
    fake, answers = Fake(tmp_path / "server"), [False]
    servers = {"fake": fake.entry(readOnlyTools=["look"])}
    async with session(tmp_path, mcp_servers=servers, approve=lambda request: answers.pop()) as s:
        content = f"{work}/a\nis named in this text"
        await s.call("mcp__fake__give", paths=[f"{work}/x", f"{work}-other"])
        assert s.warnings == []
        await s.call("mcp__fake__give", path="x", text=content)
        assert "outside the conversation's checkout" in s.warnings[0]
        assert "were not yours" in await s.call("mcp__fake__look")
    sent = [each["params"]["arguments"] for each in fake.heard("tools/call")]
    assert sent == [{"paths": [f"{s.folder}/x", f"{work}-other"]}, {}]


# Without the sandbox


async def test_the_set_up_command_runs_once_and_tests_meet_the_checkouts_code(tmp_path, work, monkeypatch):
    monkeypatch.setenv("PATH", f"{work}/.venv/bin", prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", f"{work}/src")
    options = {"sandbox": "off", "checkout_setup": {str(work): f"echo ran >> {tmp_path}/log; {SET_UP}"}}
    before = tree(work)
    async with session(tmp_path, **options) as first:
        assert "AssertionError: 7" in await first.run(f"{BREAK}; {TEST.removeprefix('.venv/bin/')}")
        assert "Missing: dist, node_modules\n" in first.model.prompts[0]
    assert tree(work) == before
    async with session(tmp_path, resuming=first, **options) as s:
        assert "AssertionError: 7" in (await s.chat.merge(check=TEST)).output
        await s.output("echo 'VALUE = 6 * 7' > src/answer/__init__.py")
        assert "Real path" not in s.model.prompts[0]
        report = await s.chat.merge(check=TEST)
    assert (report.status, report.note) == ("merged", "")
    assert (tmp_path / "log").read_text() == "ran\n"


async def test_worktreeinclude_copies_what_it_names_but_never_an_environment(tmp_path, work):
    write(work, {".worktreeinclude": "node_modules/\n.venv/\ncache/keep\n", "cache/.gitignore": "*\n"})
    write(work, {"cache/keep": "kept", "cache/other": "left"})
    shell(work, f"ln -s {work}/packages/own node_modules/absolute; ln -s ../.venv node_modules/python")
    async with session(tmp_path, "echo own > packages/own/index.js", sandbox="off") as s:
        assert (
            await s.output("cat node_modules/{dep/a.js,own/*,absolute/*} cache/*") == "lent a\nown\nown\nkept"
        )
        assert not any(map(os.path.lexists, (s.folder / ".venv", s.folder / "node_modules/python")))
        assert "Copied: cache, node_modules\nMissing: .venv, dist\n" in s.model.prompts[0]
        report = await s.chat.merge()
    assert (report.paths, report.note) == (["./packages/own/index.js"], "")


async def test_a_set_up_that_fails_is_told_to_the_user_and_the_model(tmp_path, work):
    async with session(tmp_path, sandbox="off", checkout_setup={str(work): "echo no compiler; exit 3"}) as s:
        await s.chat.run("Go")
        (added,) = s.rig.heard(events.NoticeAdded)
        assert "Exit code 3.\nno compiler" in added.notice.text
        assert "Exit code 3.\nno compiler" in s.model.prompts[0]


async def test_the_set_up_is_not_run_on_changed_code_or_for_another_workspace(tmp_path, work):
    line = f"touch {tmp_path}/ran"
    async with session(tmp_path, BREAK, sandbox="off", checkout_setup={str(work): line}) as s:
        await s.chat.run("Go")
        assert f"{line}\nIt has not run" in s.model.prompts[0]
    async with session(tmp_path, sandbox="off", checkout_setup={str(tmp_path / "other"): line}) as s:
        await s.chat.run("Go")
    assert not await trio.Path(tmp_path, "ran").exists()
