"""A real VS Code (code-server) with our extension installed, and its window in Chromium."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect

from tests.support import built
from tests.support.prerequisites import need

PATIENCE_MS = 60_000
SETTINGS = {
    "chat.disableAIFeatures": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "terminal.integrated.defaultProfile.linux": "bash",
    "terminal.integrated.gpuAcceleration": "off",  # or the terminal's text is only pixels
    "typescript.disableAutomaticTypeAcquisition": True,
    "window.autoDetectColorScheme": True,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


class CodeServer:
    def __init__(self, folder, env):
        self.folder = folder
        self.home = folder / "home"
        self.env = built.clean_environment(self.home) | {"EXTENSIONS_GALLERY": "{}", **env}
        program = need(shutil.which("code-server"), "code-server, which `make test` installs with micromamba")
        # It runs the first `node` on PATH, and needs its own.
        self.env["PATH"] = os.pathsep.join([os.path.dirname(program), self.env["PATH"]])
        self.command = [
            program,
            "--user-data-dir",
            folder / "data",
            "--extensions-dir",
            folder / "extensions",
        ]
        self.settings = dict(SETTINGS)
        # The downloaded wheels are those that this Python takes.
        self.put_first_on_path(os.path.dirname(os.path.realpath(sys.executable)))

    def put_first_on_path(self, programs):
        """Extensions get the PATH of a login shell."""
        self.home.mkdir(exist_ok=True)
        (self.home / ".profile").write_text(f'PATH="{programs}:$PATH"\n')

    def configure(self, changes):
        self.settings |= changes
        for scope in "User", "Machine":
            (self.folder / "data" / scope).mkdir(parents=True, exist_ok=True)
            (self.folder / "data" / scope / "settings.json").write_text(json.dumps(self.settings))

    @contextlib.contextmanager
    def running(self):
        # conda's launcher splits its arguments at spaces, and the checkout's path may have some.
        vsix = shutil.copy(built.vsix(), self.folder)
        subprocess.run([*self.command, "--install-extension", vsix], env=self.env, check=True)
        offline = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"]
        command = [*self.command, "--auth", "none", "--bind-addr", "127.0.0.1:0", *offline]
        log = self.folder / "code-server.log"
        with log.open("w") as output:
            self.process = psutil.Popen(command, env=self.env, stdout=output, stderr=output)
        try:
            self.url = until(lambda: re.search(r"listening on (http://\S+)", log.read_text()))[1]
            yield self
        finally:
            for process in self.process, *self.process.children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()

    def runtimes(self):
        found = []
        for process in self.process.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [process] if "--editor" in process.cmdline() else []
        return found


class Window:
    def __init__(self, page):
        self.page = page
        page.set_default_timeout(PATIENCE_MS)
        self.hosts = set()
        page.context.on("request", lambda request: self.hosts.add(urlsplit(request.url).hostname))
        outer = page.frame_locator('iframe.webview.ready[src*="extensionId=whalepod.whalepod"]')
        self.chat = outer.frame_locator("iframe#active-frame")
        self.message = self.chat.get_by_role("textbox", name="Message", exact=True)
        self.answer = self.chat.get_by_role("article", name="Answer", exact=True).last
        self.approval = self.chat.get_by_role("region", name="Approval", exact=True)
        self.icon = page.locator(".activitybar").get_by_role("tab", name="Whalepod")
        self.terminal = page.locator(".terminal-wrapper.active .xterm-rows:visible").first
        self.our_terminals = page.locator(".part.panel .codicon-hubot")
        self.toasts = page.locator(".notifications-toasts")

    def button(self, name):
        return self.chat.get_by_role("button", name=name, exact=True)

    def show_chat(self):
        self.icon.click()
        self.page.mouse.move(0, 0)  # or the icon's tooltip covers part of the chat

    def send(self, text):
        self.message.fill(text)
        self.button("Send").click()

    def ask(self, text):
        """Start a new chat."""
        self.button("New chat").click()
        self.send(text)

    def approve(self):
        self.approval.get_by_role("button", name="Approve").click()

    def expect_answer(self, text, status="completed"):
        expect(self.answer).to_contain_text(text)
        expect(self.answer).to_have_attribute("data-status", status)

    def _pick(self, typed, **row):
        """Choose from Quick Open. Text that starts with `>` names a command."""
        self.page.locator(".command-center-center").click()
        self.page.locator(".quick-input-box input").fill(typed)
        self.page.locator(".quick-input-list .monaco-list-row", **row).first.click()

    def open(self, path):
        # Until the search answers, the list holds recent editors, which may have this name but no highlight.
        self._pick(str(path), has=self.page.locator(".label-name .highlight", has_text=path.name))
        expect(self.page.locator(".tab.active .label-name")).to_have_text(path.name)

    def choose_in_dialog(self, path):
        field = self.page.locator(".quick-input-box input")
        row = self.page.locator(".quick-input-list .monaco-list-row", has_text=path.name)
        expect(field).to_have_value(re.compile("^/"))

        def is_listed():
            # While it lists its first folder, the dialog writes over what is typed.
            if field.input_value() != f"{path.parent}/":
                field.fill(f"{path.parent}/")
            return row.is_visible()

        self.until(is_listed)
        row.click()

    def command(self, name):
        self._pick(f">{name}", has_text=name)

    def until(self, condition):
        return until(condition, lambda seconds: self.page.wait_for_timeout(seconds * 1000))


def until(condition, sleep=time.sleep):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        sleep(0.05)
    return found
