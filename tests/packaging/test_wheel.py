"""The built wheel, installed as a user would, far from the checkout."""

import json
import os
import re
import subprocess
import sys
import tomllib
import venv
import zipfile

import httpx
import pytest

from tests.support import built
from tests.support.simulation import Reply, call, simulation_in_thread

pytestmark = [pytest.mark.slow(seconds=40), pytest.mark.timeout(400)]


class Installation:
    def __init__(self, folder):
        self.bin = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
        self.work = folder / "work"
        self.work.mkdir()
        self.env = built.clean_environment(folder) | {"PATH": f"{self.bin}{os.pathsep}{os.defpath}"}

    def run(self, program, *arguments, **env):
        done = subprocess.run(
            [self.bin / program, *arguments],
            cwd=self.work,
            env=self.env | env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("installed"))
    venv.create(installation.bin.parent)
    pip = [sys.executable, "-m", "pip", "--python", installation.bin / "python"]
    options = ["--quiet", "--no-compile", "-c", built.CHECKOUT / "constraints.txt"]
    subprocess.run([*pip, "install", *options, built.wheel()], env=installation.env, check=True)
    return installation


def test_run_completes_a_turn_with_the_bundled_search(installed):
    (installed.work / "a.py").write_text("needle = 1\n")
    script = [Reply(calls=[call("search_content", query="needle")]), Reply("It is in a.py.")]
    with simulation_in_thread(script) as sim:
        assert "It is in a.py." in installed.run("whalepod", "run", "Where is it?", **sim.env)
    assert "needle = 1" in sim.chats[-1].results[0]


def test_the_load_test_runs(installed):
    report = json.loads(installed.run("whalepod-bench", "load", "--conversations", "2", "--json"))
    assert (report["conversations"], report["passed"]) == (2, True)


def test_serve_shows_the_page_and_all_that_it_links_to(installed):
    command = [installed.bin / "whalepod", "serve", "--json", "--port", "0", "--exit-with-stdin"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=installed.work, env=installed.env, **pipes) as server:
        page = httpx.URL(json.loads(server.stdout.readline())["page"])
        html = httpx.get(page, trust_env=False).raise_for_status().text
        links = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', html)
        assert {"./app.js", "./app.css"} <= set(links)
        for link in links:
            assert httpx.get(page.join(link), trust_env=False).raise_for_status().content
    assert server.returncode == 0


def test_every_module_imports_without_the_development_tools(installed):
    names = zipfile.Path(built.wheel()).root.namelist()
    modules = [
        name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for name in names
        if re.fullmatch(r"[\w/]+\.py", name) and not name.endswith("__main__.py")
    ]
    assert "whalepod.api.runtime" in modules
    if sys.platform != "win32":
        modules.remove("whalepod.system.job_object")
    installed.run("python", "-I", "-c", f"import {', '.join(modules)}")


def test_every_dependency_is_pinned_and_no_lock_names_an_address():
    project = tomllib.loads((built.CHECKOUT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["dev"]
    pins = (built.CHECKOUT / "constraints.txt").read_text()
    unpinned = {re.match(r"[\w-]+", each)[0].lower() for each in wanted} - set(
        re.findall(r"(?m)^(.+?)==", pins)
    )
    assert not unpinned, "Run `make constraints`."
    assert "://" not in pins
    for folder in "webview", "vscode":
        lock = json.loads((built.CHECKOUT / "bridge" / folder / "package-lock.json").read_text())
        assert not [name for name, package in lock["packages"].items() if "resolved" in package]
