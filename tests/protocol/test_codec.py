from enum import Enum
from pathlib import Path
from types import MappingProxyType

import pytest

from whalepod_protocol.codec import from_plain, to_plain
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.events import Event
from whalepod_protocol.settings import Settings


@pytest.mark.parametrize(
    ("plain", "shape", "message"),
    [
        ([], Settings, "expected an object"),
        ({"maxConcurrent": True}, Settings, "maxConcurrent: expected an integer"),
        ({"maxConcurrent": 0}, Settings, "'max_concurrent' must be >= 1: 0"),
        ({"checkoutsMaxGb": 10**400}, Settings, "checkoutsMaxGb: expected a number"),
        ({"mcpServers": {"my_Db": {"args": "-v"}}}, Settings, "mcpServers['my_Db'].args: expected an array"),
        ({"type": "later"}, Event, "unknown type 'later'"),
        ({"type": "queueChanged", "queue": 1}, Event, "conversationId: is missing; queue: expected an array"),
    ],
)
def test_a_fault_is_named_by_its_place(plain, shape, message):
    with pytest.raises(InvalidInput) as caught:
        from_plain(plain, shape)
    assert str(caught.value) == message


def test_only_the_first_five_faults_are_named():
    with pytest.raises(InvalidInput) as caught:
        from_plain(dict.fromkeys("abcdefg"), dict[str, int])
    assert str(caught.value).split("; ") == [f"['{key}']: expected an integer" for key in "abcde"]


def test_what_a_host_may_give_as_a_setting_becomes_plain():
    choice = Enum("Choice", {"HIGH": "high"}).HIGH
    assert to_plain(MappingProxyType({"a": (Path("x"), choice)})) == {"a": ["x", "high"]}
