"""A machine behind a company's proxy, with no usable Python, no wheel of ripgrep, and Microsoft's
Python Environments. The tests share one window, and the first three set it up."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import built
from tests.support.company import company_proxy
from tests.support.simulation import Reply, call
from tests.support.vscode import CodeServer

pytestmark = [pytest.mark.slow(seconds=60), pytest.mark.timeout(400)]

SETUP_MS = 300_000
TOOLS = Path(sys.executable).parent
PYTHON = os.path.realpath(sys.executable)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, sim):
    with company_proxy(tmp_path_factory.mktemp("company") / "authority.pem", sim.url) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def server(tmp_path_factory, proxy, sim):
    folder = tmp_path_factory.mktemp("vscode")
    for name in "python", "python3", *(f"python3.{minor}" for minor in range(11, 15)):
        script(
            folder / "bin" / name,
            f'case "$*" in *ensurepip*|*sys.version_info\\ *) exit 1;; esac\nexec "{PYTHON}" "$@"',
        )
    script(folder / "bin/uv", "exit 1")
    (folder / "bin/rg").symlink_to(TOOLS / "rg")
    server = CodeServer(folder, proxy.env | {"DEEPSEEK_API_KEY": sim.key})
    server.put_first_on_path(folder / "bin")
    server.configure({"security.workspace.trust.enabled": False, "http.proxy": proxy.url})
    shutil.copytree(
        Path(__file__).with_name("python-envs"), folder / "extensions/ms-python.vscode-python-envs-0.0.0"
    )
    with server.running():
        yield server


def test_without_python_or_uv_it_gives_one_command(window):
    window.show_chat()
    expect(window.chat.get_by_role("alert")).to_contain_text(re.compile("try again: curl .*uv/install.sh"))


def wheels_without(*names):
    return [each for each in built.wheelhouse().glob("*.whl") if not any(name in each.name for name in names)]


def test_pip_uses_vs_codes_proxy_does_without_ripgrep_and_names_what_is_missing(window, server, proxy):
    proxy.wheels = wheels_without("ripgrep", "cattrs")
    server.configure({"whalepod.pythonPath": PYTHON})
    failure = window.chat.get_by_role("alert").filter(has_text="could not set up")
    expect(failure).to_be_visible(timeout=SETUP_MS)
    assert re.search(r"cattrs==\S+ could not be downloaded", failure.inner_text())
    assert proxy.installers == {"pip"}


def test_a_new_uv_sets_it_up_and_the_runtime_uses_the_proxy(window, server, proxy, sim, work):
    script(server.home / ".local/bin/uv", f'exec "{TOOLS}/uv" "$@"')
    proxy.wheels = wheels_without("ripgrep")
    server.configure({"whalepod.pythonPath": ""})
    failure = window.chat.get_by_role("alert")
    expect(failure.filter(has_text="could not be downloaded")).to_have_count(0)
    expect(window.chat.get_by_text("deepseek-flash").or_(failure).first).to_be_visible(timeout=SETUP_MS)
    assert not failure.all_inner_texts()

    (work / "a.py").write_text("needle = 1\n")
    sim.script = [Reply(calls=[call("search_content", query="needle")]), Reply("In a.py.")]
    window.send("Where is it?")
    window.expect_answer("In a.py.")
    assert "needle = 1" in sim.chats[-1].results[0]
    assert "uv" in proxy.installers


def run_beside_activation(window, sim, work):
    """The result of a command that lasts until the stand-in has activated all terminals."""
    programs = work / "my $(env)/bin"
    script(programs / "python", "echo the selected Python")
    script(programs / "activate", f"export PATH='{programs}':$PATH")
    line = "python </dev/null; touch running; until [ -e activated ]; do sleep 0.05; done; rm activated"
    sim.script = [Reply(calls=[call("run_terminal_command", command=line)]), Reply("Over.")]
    window.ask("Run it")
    window.approve()
    window.expect_answer("Over.")
    return sim.chats[-1].results[0]


def test_a_command_runs_in_the_selected_environment_and_is_not_interrupted(window, sim, work):
    assert run_beside_activation(window, sim, work) == "Exit code 0.\nthe selected Python"


def test_it_is_in_view_and_leaves_the_keyboard_alone(window, sim, work):
    line = "echo watch | tr a-z A-Z; until [ -e seen ]; do sleep 0.05; done"
    sim.script = [Reply(calls=[call("run_terminal_command", command=line)]), Reply("Seen.")]
    window.ask("Show it")
    window.approve()
    expect(window.terminal).to_contain_text("WATCH")
    (work / "seen").touch()
    window.expect_answer("Seen.")
    expect(window.our_terminals).to_have_count(0)
    window.page.keyboard.type("still here")
    expect(window.message).to_have_value("still here")
    window.message.clear()


def test_the_environment_is_used_behind_a_terminal_of_the_users(window, sim, work):
    window.command("Terminal: Create New Terminal")
    expect(window.page.locator(".tabs-list .monaco-list-row")).to_have_count(2)
    assert run_beside_activation(window, sim, work) == "Exit code 0.\nthe selected Python"


def test_the_environment_is_used_without_shell_integration(window, server, sim, work):
    server.configure({"terminal.integrated.shellIntegration.enabled": False})
    assert run_beside_activation(window, sim, work) == "Exit code 0.\nthe selected Python"


def test_the_extensions_page_has_an_icon_and_a_readme_and_the_tour_has_pictures(window):
    page = window.page
    page.locator(".activitybar").get_by_role("tab", name="Extensions").click()
    page.locator(".extension-list-item", has_text="Whalepod").click()
    readme = page.frame_locator('iframe.webview.ready:not([src*="whalepod"])').frame_locator("#active-frame")
    expect(readme.get_by_role("heading", name="What is sent")).to_be_attached()
    expect(readme.locator("img")).to_have_count(0)
    expect(page.locator(".extension-editor img.icon")).to_have_js_property("naturalWidth", 256)
    page.screenshot(path=Path("test-results", "vscode", "readme.png"))

    page.set_viewport_size({"width": 1700, "height": 1000})  # A narrow walkthrough hides its pictures.
    window.command("Welcome: Open Walkthrough")
    page.locator(".quick-input-list .monaco-list-row", has_text="Whalepod in pictures").click()
    window.until(lambda: page.locator(".getting-started-media img").evaluate("image => image.naturalWidth"))
    expect(page.locator(".getting-started-media img")).to_be_visible()
