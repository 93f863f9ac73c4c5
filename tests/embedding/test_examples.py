import re
import signal
import socket
import time
from pathlib import Path

import httpx

from tests.support.flavours import finish, start_python
from tests.support.simulation import Reply, call, simulation_in_thread

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def test_the_script_asks_and_then_runs_its_tool(tmp_path):
    with simulation_in_thread([Reply(calls=[call("add_todo", text="Test it")]), Reply("Noted.")]) as sim:
        status, output = finish(start_python(sim, tmp_path, EXAMPLES / "script.py", "Plan"), "y\n")
    assert status == 0
    assert 'add_todo(text="Test it")\nAllow? [y/N] Noted.\n[completed' in output
    assert (tmp_path / "work/TODO.md").read_text() == "- Test it\n"


def test_the_batch_job_edits_each_repository_and_reports_those_that_fail(tmp_path):
    folders = [tmp_path / f"repository{number}" for number in range(6)]
    for folder in folders:
        folder.mkdir()
    creations = [call("create_file", path=name, content="x\n") for name in ("LICENSE", ".env")]
    with simulation_in_thread([Reply(calls=creations)]) as sim:
        status, output = finish(start_python(sim, tmp_path, EXAMPLES / "batch.py", "Go", *folders, "gone"))
    assert status == 1
    assert "gone: error The workspace gone does not exist." in output
    for folder in folders:
        assert f"{folder}: completed ./LICENSE" in output
        assert [each.name for each in folder.iterdir()] == ["LICENSE"]


def test_the_web_app_streams_applies_its_policy_and_stops_when_a_customer_hangs_up(tmp_path):
    refunds = [call("refund", number=7), call("refund", number=8), call("find_order", number=7)]
    script = {
        "Refund": [Reply(calls=refunds), Reply("The mug only.")],
        "Talk": Reply(["on "] * 100_000, pace=100),
    }
    with simulation_in_thread(script) as sim, socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = ["-m", "uvicorn", "--app-dir", EXAMPLES, "--fd", listener.fileno(), "web_app:app"]
        server = start_python(sim, tmp_path, *arguments, pass_fds=[listener.fileno()])
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                chat = f"/chats/{client.post('/chats').json()['id']}"
                assert client.post(chat, json={"text": "Refund both"}).text == "The mug only."
                assert client.post(chat, json={"text": 5}).status_code == 400
                assert client.post("/chats/unknown", json={"text": "Hi"}).status_code == 404
                _, telescope, mug = sim.chats[-1].results
                assert "Only staff" in telescope
                assert '"refunded": true' in mug
                with client.stream("POST", chat, json={"text": "Talk"}) as response:
                    assert next(response.iter_text()).startswith("on")
                deadline = time.monotonic() + 60
                while not sim.chats[-1].abandoned:
                    assert time.monotonic() < deadline
                    time.sleep(0.01)
        finally:
            server.send_signal(signal.SIGTERM)
            _, output = finish(server)
    assert "Application shutdown complete" in output
    assert "Traceback" not in output


def test_the_manuals_programs_run(tmp_path):
    manual = (ROOT / "docs/embedding.md").read_text(encoding="utf-8").split("## The simulator")[0]
    programs = re.findall(r"```python\n(import .*?)```", manual, re.DOTALL)
    tests = [each for each in programs if "def test_" in each]
    assert len(programs) > len(tests) == 1
    with simulation_in_thread(Reply("An answer.")) as sim:
        for program in programs:
            if program in tests:
                name = re.search(r"def (test_\w+)", program)[1]
                program += f"import pathlib; {name}(pathlib.Path.cwd()); print('An answer.')"
            assert finish(start_python(sim, tmp_path, source=program)) == (0, "An answer.\n")
