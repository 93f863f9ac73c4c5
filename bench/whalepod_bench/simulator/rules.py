"""What the API refuses in a well-formed request, in the order that it checks, in its own words."""

import re
from collections.abc import Sequence

from .errors import ApiError
from .request import Json, Request, parts_of, text_of

MODELS = ("deepseek-flash", "deepseek-v4-pro")
ALIASES = {"deepseek-v4-flash": "deepseek-flash", "deepseek-v4-flash-vision-exp": "deepseek-flash"}
CONTEXT_WINDOW = 1_048_576
MAX_OUTPUT = 393_216

_UNANSWERED = (
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
    "'tool_call_id'"
)


def model_of(request: Request) -> str:
    name: str = request.body["model"]
    return ALIASES.get(name, name)


def check(request: Request, *, require_reasoning: bool, models: Sequence[str] = MODELS) -> None:
    if (model := model_of(request)) not in models:
        raise ApiError(f"The supported API model names are {', '.join(models)}, but you passed {model}.")
    _check_tool_names(request.tools)
    _check_messages(request.messages)
    if require_reasoning:
        _check_reasoning(request)
    _check_prefix(request)
    _check_json_word(request)
    _check_tools(request)
    _check_options(request.body)


def output_budget(request: Request, prompt_tokens: int, context_window: int) -> int:
    """The tokens that the reply may spend."""
    asked: int = request.body.get("max_tokens") or 0
    if prompt_tokens + asked > context_window:
        raise ApiError(
            f"This model's maximum context length is {context_window} tokens. However, you requested "
            f"{prompt_tokens + asked} tokens ({prompt_tokens} in the messages, {asked} in the completion). "
            "Please reduce the length of the messages or completion."
        )
    utmost = request.body.get("reasoning_effort") in ("max", "ultra")
    usual = (131_072 if utmost else 65_536) if request.thinking else 8192
    return asked or max(1, min(usual, context_window - prompt_tokens))


def _check_tool_names(names: list[str]) -> None:
    for index, name in enumerate(names):
        field = f"Invalid 'tools[{index}].function.name'"
        if len(name) > 128:
            raise ApiError(
                f"{field}: string too long. Expected a string with maximum length 128, "
                f"but got a string with length {len(name)} instead."
            )
        if not re.fullmatch(r"[a-zA-Z0-9_-]+", name):
            raise ApiError(
                f"{field}: string does not match pattern. "
                "Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'."
            )


def _check_messages(messages: list[Json]) -> None:
    if not messages:
        raise ApiError("Empty input messages")
    index = 0
    while index < len(messages):
        message = messages[index]
        if message["role"] == "tool":
            raise ApiError(
                "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'"
            )
        index += 1 + (_check_round(messages, index) if message["role"] == "assistant" else 0)


def _check_round(messages: list[Json], index: int) -> int:
    """Check an assistant message and the results that it needs. Returns their number."""
    message = messages[index]
    calls = message.get("tool_calls")
    if parts_of(message, "image_url", "file"):
        raise ApiError("Image in assistant message is not supported")
    if calls is None:
        if message.get("content") is None:
            raise ApiError("Invalid assistant message: content or tool_calls must be set")
        return 0
    if not calls:
        raise ApiError(
            f"Invalid 'messages[{index}].tool_calls': empty array. "
            "Expected an array with minimum length 1, but got an empty array instead."
        )
    asked: set[str] = set()
    for call in calls:
        _add_once(asked, call["id"], index)
    answered: set[str] = set()
    for at in range(index + 1, index + 1 + len(calls)):
        if at == len(messages) or messages[at]["role"] != "tool":
            raise ApiError(f"{_UNANSWERED}. (insufficient tool messages following tool_calls message)")
        if (call_id := messages[at]["tool_call_id"]) not in asked:
            raise ApiError(
                f"{_UNANSWERED}, The following tool_call_ids did not have response messages: {call_id}"
            )
        _add_once(answered, call_id, at)
    return len(calls)


def _add_once(ids: set[str], call_id: str, index: int) -> None:
    if call_id in ids:
        raise ApiError(f"Duplicate value for 'tool_call_id' of {call_id} in message[{index}]")
    ids.add(call_id)


def _check_reasoning(request: Request) -> None:
    """The documented rule, which covers every turn. The live API enforces it only for the last."""
    if not request.thinking:
        return
    has_tools = bool(request.tools)
    for message in reversed(request.messages):
        if message["role"] == "user" and not has_tools:
            return
        needed = message["role"] == "assistant" and (has_tools or message.get("tool_calls"))
        if needed and message.get("reasoning_content") is None:
            raise ApiError("The `reasoning_content` in the thinking mode must be passed back to the API.")


def _check_prefix(request: Request) -> None:
    if request.messages[-1].get("prefix") and (
        request.tools or any(message["role"] == "tool" for message in request.messages)
    ):
        raise ApiError("Function call should not be used with prefix")


def _check_json_word(request: Request) -> None:
    wanted = (request.body.get("response_format") or {}).get("type")
    if wanted == "json_object" and not any("json" in text_of(each).lower() for each in request.messages):
        raise ApiError(
            "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'."
        )


def _check_tools(request: Request) -> None:
    functions = [tool["function"] for tool in request.body.get("tools") or ()]
    if len(set(request.tools)) < len(functions):
        raise ApiError("Tool names must be unique.")
    strict = {bool(function.get("strict")) for function in functions}
    if len(strict) > 1:
        raise ApiError("Cannot use strict tool with non-strict tool in the same request")
    for function in functions:
        _check_schema(function)
    if True in strict and request.body.get("response_format"):
        raise ApiError("response_format should not be used with tools")
    choice = request.body.get("tool_choice")
    if isinstance(choice, dict) and (name := choice["function"]["name"]) not in request.tools:
        raise ApiError(
            f"Invalid value for 'tool_call': no function named '{name}' was specified "
            "in the 'tools' parameter."
        )
    if request.thinking and choice not in (None, "none", "auto"):
        raise ApiError("Thinking mode does not support this tool_choice")


def _check_schema(function: Json) -> None:
    if (schema := function.get("parameters")) is None:
        return
    if (kind := schema.get("type")) != "object":
        got = "null" if kind is None else f'"{kind}"'
        raise ApiError(
            f"Invalid schema for function '{function['name']}': schema must be a JSON Schema of "
            f"'type: \"object\"', got 'type: {got}'."
        )
    if function.get("strict") and set(schema.get("required", ())) != set(schema.get("properties", ())):
        raise ApiError("Required properties must match all properties in the object")


def _check_options(body: Json) -> None:
    def given(name: str, otherwise: float) -> float:
        return otherwise if body.get(name) is None else float(body[name])

    if isinstance(stop := body.get("stop"), list) and len(stop) > 16:
        raise ApiError(f"Stop string array too long: {len(stop)}")
    if body.get("stream_options") is not None and not body.get("stream"):
        raise ApiError("stream_options should be set along with stream = true")
    if (body.get("response_format") or {}).get("type") == "json_schema":
        raise ApiError("This response_format type is unavailable now")
    if not 1 <= given("max_tokens", 1) <= MAX_OUTPUT:
        raise ApiError(f"Invalid max_tokens value, the valid range of max_tokens is [1, {MAX_OUTPUT}]")
    if not 0 <= given("temperature", 1) <= 2:
        raise ApiError("Invalid temperature value, the valid range of temperature is [0, 2]")
    if not 0 < given("top_p", 1) <= 1:
        raise ApiError("Invalid top_p value, the valid range of top_p is (0, 1.0]")
    if given("n", 1) != 1:
        raise ApiError("Invalid n value (currently only n = 1 is supported)")
