"""What `analyze_images` spends counts against the turn's budget."""

import pytest

from tests.support.deepseek import PNG
from tests.support.harness import rig
from tests.support.simulation import Reply, call
from whalepod_protocol.usage import ModelInfo, Prices


def script(request):
    if "analyze_images" not in request.tools:
        return Reply("A pixel.")
    return Reply("Seen.") if request.results else Reply(calls=[call("analyze_images", question="What?")])


@pytest.mark.parametrize(
    ("prices", "budget", "error_code"),
    [(None, 1, "cost_unknown"), (None, None, None), (Prices(0, 0, 0), 1, None)],
)
async def test_a_budget_is_refused_if_the_vision_model_has_no_prices(tmp_path, prices, budget, error_code):
    models = {"deepseek-flash": ModelInfo(vision=True, prices=prices)}
    async with rig(tmp_path, script, model="deepseek-v4-pro", models=models) as r:
        chat = await r.runtime.new_conversation()
        outcome = await chat.run("Look", attachments=[await chat.attach("a.png", PNG)], budget_usd=budget)
    assert (outcome.error_code, "deepseek-flash" in outcome.error) == (error_code, bool(error_code))
    assert "A pixel." in r.results[0].result
