"""What the command line shows of a review that fails, and of a model's headers."""

import json

import pytest

from tests.bridge.test_cli import whalepod
from tests.support.simulation import Reply, call, simulation

pytestmark = pytest.mark.slow(seconds=5)


async def test_run_says_why_a_review_failed(tmp_path):
    script = [Reply(calls=[call("create_file", path="a", content="text")]), Reply("I could not.")]
    async with simulation(script, change_review=Reply("Looks fine.")) as sim:
        _, _, said = await whalepod(sim, tmp_path, "run", "--mode", "auto-approve", "Make a file")
    assert "The change review failed. The model did not answer with a JSON object." in said


async def test_config_names_headers_without_their_values(tmp_path):
    async with simulation([]) as sim:
        models = {"m": {"headers": {"api-key": "open-sesame"}, "headersFor": sim.url}}
        _, shown, _ = await whalepod(sim, tmp_path, "config", "models", json.dumps(models))
    assert json.loads(shown)["m"]["headers"] == {"api-key": "[redacted]"}
    assert "open-sesame" in (tmp_path / "home/settings.json").read_text()
