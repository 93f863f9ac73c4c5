import json
import os
import subprocess
import sys

import pytest

from tests.support.simulation import Reply, call, simulation_in_thread

SCHEMA = json.dumps({"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]})
SCRIPT = [
    Reply("I will look.", calls=[call("list_directory", path=".")]),
    Reply("{}"),
    Reply('```json\n{"count": 1}\n```'),
]


def run(tmp_path, *options, schema=SCHEMA, encoding="utf-8"):
    if schema:
        (tmp_path / "schema.json").write_text(schema, encoding)
        options += ("--output-schema", "schema.json")
    program = "import sys; from whalepod_bridge.cli import main; sys.exit(main())"
    with simulation_in_thread(SCRIPT) as sim:
        return subprocess.run(
            [sys.executable, "-c", program, "run", "Count", *options],
            cwd=tmp_path,
            env=os.environ | sim.env | {"WHALEPOD_HOME": str(tmp_path / "home")},
            input="",
            capture_output=True,
            text=True,
        )


def test_standard_output_has_the_checked_value_alone(tmp_path):
    done = run(tmp_path, encoding="utf-16")
    assert (done.returncode, done.stdout) == (0, '{"count":1}\n')
    assert "'count' is a required property" in done.stderr


def test_the_result_line_has_it_only_if_the_turn_completed(tmp_path):
    assert json.loads(run(tmp_path, "--json").stdout.splitlines()[-1])["output"] == {"count": 1}
    done = run(tmp_path, "--json", "--max-rounds", "2")
    result = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, result["code"], "output" in result) == (1, "round_limit", False)


@pytest.mark.parametrize(("schema", "why"), [("{", "as JSON"), ('{"type": 5}', "not valid at $.type")])
def test_a_bad_schema_is_refused_with_its_cause(tmp_path, schema, why):
    done = run(tmp_path, schema=schema)
    assert (done.returncode, done.stdout) == (2, "")
    assert why in done.stderr


def test_an_answer_that_a_hook_sent_back_ends_its_line(tmp_path):
    once = {"command": "grep -q 'active\":true' || exit 2"}
    (tmp_path / "home").mkdir()
    (tmp_path / "home/settings.json").write_text(json.dumps({"hooks": {"Stop": [{"hooks": [once]}]}}))
    done = run(tmp_path, schema=None)
    assert done.stdout.splitlines()[:3] == ["I will look.", "{}", "```json"]
    assert "sent the model back" in done.stderr
