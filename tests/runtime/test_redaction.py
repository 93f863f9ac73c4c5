from hypothesis import given, settings
from hypothesis import strategies as st

from whalepod.masking.masker import Masker
from whalepod.text.redaction import Redactor

KEY = "sk-sk-0123456789"
TEXTS = st.lists(st.sampled_from([KEY, KEY[:3], KEY[:-1], KEY[3:], "s", " ", "鲸\n"])).map("".join)


def knowing(key):
    redact = Redactor()
    redact.learn(key)
    return redact


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.integers(1, 30))
def test_a_stream_is_redacted_alike_however_it_is_split(text, size):
    redact, data, written = knowing(KEY), text.encode(), []
    with Masker(redact).filtering(written.append) as write:
        for start in range(0, len(data), size):
            write(data[start : start + size])
    assert b"".join(written).decode() == Masker(redact)(text)


def test_only_what_may_start_a_key_waits():
    written = []
    with Masker(knowing(KEY)).filtering(written.append) as write:
        write(b"tests ... sk-")
        assert written == [b"tests ... "]


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]))
def test_a_sealed_copy_holds_no_key_and_opens_only_with_it(text, encoding):
    data = f"{text} {KEY} ".encode(encoding)
    sealed = knowing(KEY).seal(data)
    assert KEY.encode(encoding) not in sealed
    assert knowing("another-key").unseal(sealed) == sealed
    assert knowing(KEY).unseal(sealed) == data
