"""An MCP server that misbehaves on request. As a script: `mcp_server.py FOLDER [QUIRK]`.

It writes its pid to FOLDER/starts and each message to FOLDER/heard.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


class Fake:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def entry(self, quirk="", **fields):
        return {"command": sys.executable, "args": ["-IS", __file__, str(self.folder), quirk], **fields}

    def offer(self, tools):
        (self.folder / "tools").write_text(json.dumps(tools))

    @property
    def pids(self):
        return self._lines("starts")

    def heard(self, method):
        return [message for message in self._lines("heard") if message.get("method") == method]

    def _lines(self, name):
        path = self.folder / name
        return list(map(json.loads, path.read_text().split("\n")[:-1])) if path.exists() else []


def _append(path, value):
    with path.open("a") as file:
        file.write(json.dumps(value) + "\n")


def _page(folder, cursor):
    names = ["wait", "give", "crash", "look", "daemon", "refuse", "flood"]
    tools = [
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        for name in names
    ]
    if (folder / "tools").exists():
        tools = json.loads((folder / "tools").read_text())
    start = int(cursor or 0)
    return {"tools": tools[start : start + 3]} | (
        {"nextCursor": str(start + 3)} if tools[start + 3 :] else {}
    )


def _call(name, arguments):
    def text(value):
        return {"result": {"content": [{"type": "text", "text": json.dumps(value)}]}}

    match name:
        case "wait":
            return None
        case "crash":
            sys.exit("out of cheese")
        case "look":
            return text({"cwd": os.getcwd(), "env": dict(os.environ)})
        case "daemon":
            return text(subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
        case "refuse":
            return {"error": {"code": -32602, "message": "no such city"}}
        case "flood":
            return text("x" * arguments["size"])
    return {"result": {"content": [], **arguments}}


def _serve(folder, quirk):
    _append(folder / "starts", os.getpid())
    print("A banner, which is not JSON", flush=True)
    print("chatter\n" * 20_000, file=sys.stderr, flush=True)
    if quirk == "dies":
        sys.exit(f"bad token {os.environ.get('TOKEN')}")
    for line in sys.stdin:
        _append(folder / "heard", message := json.loads(line))
        params, answer = message.get("params") or {}, None
        if quirk == "mute":
            continue
        if message["method"] == "initialize" and quirk == "modern":
            answer = {"error": {"code": -32601, "message": "Method not found"}}
        elif message["method"] == "server/discover":
            answer = {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}}
        elif message["method"] == "initialize":
            info = {"capabilities": {"tools": {}}, "serverInfo": {"name": "fake", "version": "1"}}
            answer = {"result": {"protocolVersion": "2025-06-18", **info}}
        elif message["method"] == "tools/list":
            answer = {"result": _page(folder, params.get("cursor"))}
        elif message["method"] == "tools/call" and "raw" in params["arguments"]:
            raw = params["arguments"]["raw"].replace("ID", json.dumps(message["id"]))
            sys.stdout.buffer.write(raw.encode("latin-1") + b"\n")
            sys.stdout.flush()
        elif message["method"] == "tools/call":
            answer = _call(params["name"], params["arguments"])
        if answer and "result" in answer and quirk == "modern":
            answer["result"] |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        if answer:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
    if quirk == "stays":
        time.sleep(600)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), sys.argv[2])
