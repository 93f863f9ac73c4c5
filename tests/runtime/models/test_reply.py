import json
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.deepseek import Heard, cut, event, read
from whalepod.models.costs import usage_of
from whalepod.net.sse import MAX_EVENT_BYTES
from whalepod_actors.ports.model import ModelError
from whalepod_protocol.transcript import Call
from whalepod_protocol.usage import MODELS, Usage

quick = settings(derandomize=True, max_examples=80, deadline=None, database=None)
cuts = st.lists(st.integers(0, 600), max_size=30)
STOP = event("stop")


def fragment(arguments="", name=None, **fields):
    return event(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def failure(*pieces):
    with pytest.raises(ModelError) as caught:
        read(pieces)
    return caught.value


@quick
@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), cuts)
def test_every_form_of_event_is_read(line_end, positions):
    body = (
        '\ufeffdata:{"choices":[{"delta":{"content":"鲸\u2028"}}]}\n\n'
        ": keep-alive\n\nevent: message\nid: 4\nretry: 10\n"
        'data: {"choices":\n: inside\ndata: [{"delta":{"content":"🐋"}}]}\n\n\ndata:\n\n'
        'data: {"choices":[{"finish_reason":"stop"}]}'
    )
    heard, reply = read(cut(body.encode().replace(b"\n", line_end), positions))
    assert (heard.all(), reply.finish) == ("鲸\u2028🐋", "stop")


def test_the_text_of_one_read_is_one_piece_of_each_kind():
    events = [
        event(reasoning_content="a"),
        event(reasoning_content="b"),
        event(content="c"),
        event(content="d"),
    ]
    heard, _ = read([b"".join(events), event(content="e") + STOP])
    assert heard.pieces == [("reasoning", "ab"), ("content", "cd"), ("content", "e")]


def test_reasoning_sent_under_both_names_is_heard_once():
    assert (
        read([event(reasoning="a", reasoning_content="a"), event(reasoning="b"), STOP])[0].all("reasoning")
        == "ab"
    )


@quick
@given(cuts)
def test_halves_of_a_character_are_joined_and_lone_ones_replaced(positions):
    body = b"".join(event(content=piece) for piece in ["a\ud83d", "\udc0b", "\udc0b", "\ud83d", "b\ud83d"])
    body = (
        event(reasoning_content="\ud83d") + body + fragment('{"a":"\ud83d', "f") + fragment('\udc0b\udc0b"}')
    )
    heard, reply = read(cut(body + STOP, positions))
    assert (heard.all("reasoning"), heard.all()) == ("\ufffd", "a🐋\ufffd\ufffdb\ufffd")
    assert reply.calls[0].arguments == '{"a":"🐋\ufffd"}'


@quick
@given(
    st.dictionaries(st.text('{}"\\a'), st.text('{}"\\é\n') | st.dictionaries(st.text("{}"), st.none())), cuts
)
def test_a_call_is_announced_with_its_last_character(arguments, positions):
    text, heard = json.dumps(arguments), Heard()

    def body():
        yield fragment(name="f", index=0, id="c1")
        for piece in cut(text, [position % len(text) for position in positions]):
            assert not heard.calls
            yield fragment(piece, index=0)
        assert heard.calls == [Call("c1", "f", text)]
        yield fragment("\n", index=0) + STOP

    assert read(body(), heard)[1].calls == heard.calls


def test_calls_do_not_depend_on_which_fragments_share_a_read():
    events = [fragment("{}", "f", id="a"), fragment("{", id="a"), fragment("}", "g", id="a"), STOP]
    for pieces in events, [b"".join(events)]:
        assert [(call.name, call.arguments) for call in read(pieces)[1].calls] == [("f", "{}{"), ("g", "}")]


def test_a_call_with_broken_arguments_is_returned_but_not_announced():
    heard, reply = read(
        [fragment("{'a': 1}", "f", index=0, id="a"), fragment("{}", "g", index=1, id="b"), STOP]
    )
    assert (heard.calls, reply.calls) == ([], [Call("a", "f", "{'a': 1}"), Call("b", "g", "{}")])


@pytest.mark.parametrize(
    "fragments",
    [
        pytest.param(
            [fragment('{"a":1}', "f", index=0, id="x"), fragment("{}", "f", index=0, id="y")], id="one index"
        ),
        pytest.param(
            [fragment('{"a":1}', "f", index=0), fragment("{}", "f", index=0)], id="one index, no ids"
        ),
        pytest.param([fragment('{"a"', "f"), fragment(":1}"), fragment("{}", "f")], id="no index"),
        pytest.param(
            [fragment('{"a":1}', "f", index=0, id="x"), fragment("{}", "f", index=1, id="x")], id="one id"
        ),
        pytest.param([fragment({"a": 1}, "f", index=0), fragment({}, "f", index=1)], id="objects"),
        pytest.param(
            [fragment('{"a"', "f", index=0), fragment("", "f", index=1), fragment(":1}", "", index=0, id="")],
            id="interleaved",
        ),
        pytest.param(
            [
                *(fragment(part, "f", index=0, id="x") for part in ['{"a"', ":1}", ""]),
                fragment("", "f", index=1),
            ],
            id="repeated head",
        ),
        pytest.param(
            [*(fragment(part, "f", index=0) for part in ['{"a"', ":1}", ""]), fragment("", "f", index=1)],
            id="repeated name",
        ),
    ],
)
def test_calls_are_told_apart_however_a_server_marks_them(fragments):
    first, second = read([*fragments, event("tool_calls")])[1].calls
    assert [(call.name, call.arguments) for call in (first, second)] == [("f", '{"a":1}'), ("f", "{}")]
    assert first.id != second.id
    assert all(call.id in ("x", "y") or uuid.UUID(call.id) for call in (first, second))


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (event(content="a"), "unavailable", "ended before"),
        (event(content="a") + b"data: [DONE]\n\n" + STOP, "unavailable", "ended before"),
        (event(content="a") + b"dat", "unavailable", "ended before"),
        (event("aborted"), "unavailable", "broke off"),
        (event("insufficient_system_resource"), "unavailable", "capacity"),
        (event("content_filter"), "content_refused", "content filter"),
        (b'data: {"a": oops}\n\n', "unavailable", '{"a": oops}'),
        (b"data: [1]\n\n", "unavailable", "unknown shape"),
        (event(content=5), "unavailable", "unknown shape"),
        (event(tool_calls=[{"id": 5}]), "unavailable", "unknown shape"),
        (b"data: " + b"[" * 100_000 + b"\n\n", "unavailable", "unknown shape"),
        (b'\n\n\n{"error": {"message": "the 900-second timeout"}}', "unavailable", "900-second"),
        (b': keep-alive\n\n{\n  "error": "late"\n}\n', "unavailable", "late"),
        (b'data: {"error": {"code": 429, "message": "slow down"}}\n\n', "rate_limited", "slow down"),
        (b'data: {"error": {"message": "Content Exists Risk"}}\n\n', "content_refused", "Risk"),
        (
            b'error: {"code": 400, "message": "exceeds the available context size"}\n\n',
            "context_overflow",
            "long",
        ),
        (b"<html>\n<title>Sign in</title>", "bad_request", "base URL"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_reply_names_its_cause(body, code, words):
    error = failure(body)
    assert (error.code, words in str(error)) == (code, True)


def test_an_endless_reply_is_refused():
    megabyte = b"x" * 2**20
    assert "16 MiB" in str(failure(b"data: ", *[megabyte] * (MAX_EVENT_BYTES >> 20)))
    assert "16 MiB" in str(failure(*[b"data: " + megabyte + b"\n"] * 17))
    assert "longer than" in str(failure(*[event(content=megabyte.decode())] * 33))
    assert "tool calls" in str(failure(*(fragment("{}", "f", index=index) for index in range(1025))))


def test_usage_may_follow_the_finish_reason():
    usage = {"prompt_tokens": 9, "completion_tokens": None, "prompt_tokens_details": {"cached_tokens": 4}}
    _, reply = read([STOP, b"data: " + json.dumps({"choices": [], "usage": usage}).encode()])
    assert reply.usage == Usage(requests=1, input_tokens=9, cache_hit_tokens=4)


@pytest.mark.parametrize(
    ("days_after_a_thursday", "hour", "dollars"),
    [
        (0, 0.99, 0.756),
        (0, 1, 1.512),
        (0, 4, 0.756),
        (1, 9.99, 1.512),
        (1, 10, 0.756),
        (2, 2, 0.756),
        (4, 6, 1.512),
    ],
)
def test_off_peak_hours_cost_half(days_after_a_thursday, hour, dollars):
    used = {"prompt_tokens": 3_000_000, "prompt_cache_hit_tokens": 2_000_000, "completion_tokens": 1_000_000}
    moment = (days_after_a_thursday * 24 + hour) * 3600
    assert usage_of(used, MODELS["deepseek-flash"].prices, moment).cost_usd == pytest.approx(dollars)
