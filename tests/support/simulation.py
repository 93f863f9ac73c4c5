"""The simulator as our tests use it: DeepSeek's own validator judges every request too."""

import contextlib
import json
import sys

from whalepod_bench.simulator import Call, Reply, Request, call, open_simulator, simulator_in_thread
from whalepod_bench.simulator.server import CONTENT_RISK

__all__ = [
    "Call",
    "Reply",
    "Request",
    "call",
    "recipe_refusal",
    "render",
    "simulation",
    "simulation_in_thread",
]

# The validator has no wheel for Windows, where the simulator judges alone.
_HAS_VALIDATOR = sys.platform != "win32"
if _HAS_VALIDATOR:
    import deepseek_recipe as recipe

    _OPTIONS = recipe.ConversionOptions(
        reasoning_content_behavior=recipe.ReasoningContentBehavior.Reject
    ).with_model_versions_by_name(
        {
            "deepseek-flash": recipe.ModelVersion.DeepseekV41Flash,
            "deepseek-v4-pro": recipe.ModelVersion.DeepseekV4Pro,
        }
    )


@contextlib.asynccontextmanager
async def simulation(script=(), *, refusals=(), **options):
    """`open_simulator`, failing at exit on any refusal that holds none of the texts in `refusals`."""
    with _judge(refusals) as judge:
        async with open_simulator(script, on_request=judge, **options) as simulator:
            yield simulator


@contextlib.contextmanager
def simulation_in_thread(script=(), *, refusals=(), **options):
    with _judge(refusals) as judge, simulator_in_thread(script, on_request=judge, **options) as simulator:
        yield simulator


def render(request):
    """The prompt that the model would read."""
    return recipe.DeepseekV41Encoding().render_conversation(_convert(request.raw).conversation).prompt


def recipe_refusal(raw):
    try:
        _convert(raw)
    except recipe.ConversionError as error:
        return json.loads(error.body)["error"]["message"]
    except ValueError as error:
        return str(error)
    return None


def _convert(raw):
    if b'"file_id"' in raw:
        # The validator has no file store and refuses every id, so it is shown a link in the file's place.
        raw = json.dumps(json.loads(raw, object_hook=_file_as_link)).encode()
    return recipe.ChatCompletionRequest(raw).convert(_OPTIONS)


def _file_as_link(part):
    if part.get("type") == "file" and "file_id" in part:
        return {"type": "image_url", "image_url": {"url": f"https://files.invalid/{part['file_id']}"}}
    return part


@contextlib.contextmanager
def _judge(expected):
    expected = [CONTENT_RISK, *([expected] if isinstance(expected, str) else expected)]
    surprises = []

    def judge(request):
        validated = _HAS_VALIDATOR and recipe_refusal(request.raw)
        for name, refusal in ("simulator", request.refusal), ("deepseek-recipe", validated):
            if refusal and not any(text in refusal for text in expected):
                surprises.append(f"{name} refused {request!r}: {refusal}")

    try:
        yield judge
    except BaseException as error:
        for surprise in surprises:  # most likely the reason that the test failed
            error.add_note(surprise)
        raise
    assert not surprises, "\n".join(surprises)
