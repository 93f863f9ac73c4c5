import keyring
import keyring.backend
import keyring.backends.fail
import keyring.backends.null
import keyring.core
import pytest

from tests.support.deepseek import HELLO, KEY, Heard, Vault, answer, raw_server, request
from whalepod.host import Host
from whalepod.models.client import DeepSeek
from whalepod.models.endpoint import model_endpoint
from whalepod.models.keys import Keys
from whalepod.net.endpoint import Endpoint
from whalepod.storage.attachments import Attachments
from whalepod_actors.ports.model import ModelError
from whalepod_protocol.errors import InvalidInput
from whalepod_protocol.settings import Settings
from whalepod_protocol.status import KeyStatus

DEEPSEEK = Endpoint.parse("https://api.deepseek.com")
OTHER = Endpoint.parse("https://other.invalid/v1")


class Ring:
    def __init__(self):
        self.passwords = {}

    def get_password(self, service, name):
        return self.passwords.get(name)

    def set_password(self, service, name, password):
        self.passwords[name] = password

    def delete_password(self, service, name):
        del self.passwords[name]


@pytest.fixture(autouse=True)
def ring(monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY", raising=False)
    monkeypatch.delenv("DEEPSEEK_BASE_URL", raising=False)
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := Ring())
    return ring


@pytest.mark.parametrize(
    ("url", "normal"),
    [
        (" HTTPS://API.DeepSeek.com.:443/v1/chat/completions/\n", "https://api.deepseek.com"),
        ("https://api.deepseek.com/beta/", "https://api.deepseek.com/beta"),
        ("https://openrouter.ai/api/v1/chat/completions", "https://openrouter.ai/api/v1"),
        ("http://LOCALHOST:11434/v1/", "http://localhost:11434/v1"),
        ("http://[0:0::1]:80", "http://[::1]"),
        ("https://bücher.example:8443", "https://xn--bcher-kva.example:8443"),
    ],
)
def test_a_url_has_one_spelling(url, normal):
    endpoint = model_endpoint(url)
    assert (endpoint.url, endpoint.origin) == (normal, "/".join(normal.split("/")[:3]))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://me:secret@a.example", "password"),
        ("https://a.example/?key=secret", "query"),
        *((f"http://{host}", "must use https") for host in ("a.example", "10.0.0.1", "localhost.a.example")),
        *(
            (url, "web address")
            for url in ("", "secret", "localhost:8080", "ftp://a", "https://", "https://a:99999")
        ),
        *(
            (url, "web address")
            for url in ("https://[::1", "https://a/\nb", "http://127.1", "https://a\\b", "https://a..b")
        ),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url, cause):
    with pytest.raises(InvalidInput, match=cause) as caught:
        Endpoint.parse(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("base_url", "found"),
    [("", [KEY, None]), ("https://other.invalid/x/", [None, KEY]), ("oops", [None, None])],
)
async def test_the_environments_key_goes_to_one_origin(base_url, found, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY + "\r\n")
    monkeypatch.setenv("DEEPSEEK_BASE_URL", base_url)
    keys = Keys(Host(), None, OTHER)
    assert keys.redact(f"a {KEY} b") == "a [redacted] b"
    assert [await keys.get(DEEPSEEK), await keys.get(OTHER)] == found


async def test_keys_take_precedence_in_order(ring, monkeypatch):
    host = Host()
    ring.passwords[DEEPSEEK.origin] = "from-the-keyring"
    assert await Keys(host, "for-another", OTHER).get(DEEPSEEK) == "from-the-keyring"
    monkeypatch.setenv("DEEPSEEK_API_KEY", "from-the-environment")
    keys = Keys(host, None, DEEPSEEK)
    assert await keys.status(DEEPSEEK) == KeyStatus("environment", "****ment")
    host.secrets = Vault()
    await host.secrets.set(DEEPSEEK.origin, "editor")
    assert await keys.status(DEEPSEEK) == KeyStatus("editor", "****")
    keys = Keys(host, "given", DEEPSEEK)
    assert await keys.get(DEEPSEEK) == "given"
    await keys.set(DEEPSEEK, "typed")
    assert await keys.get(DEEPSEEK) == "typed"
    await keys.set(DEEPSEEK, "")
    assert (await keys.get(DEEPSEEK), await host.secrets.get(DEEPSEEK.origin)) == ("given", None)


@pytest.mark.parametrize("pasted", [f"{KEY}\n", f'\ufeff "{KEY}"\r\n', f"Bearer {KEY}"])
async def test_a_pasted_key_is_cleaned_kept_and_redacted_even_once_forgotten(pasted, ring):
    keys = Keys(Host(), None, DEEPSEEK)
    await keys.set(DEEPSEEK, pasted)
    assert await Keys(Host(), None, DEEPSEEK).status(DEEPSEEK) == KeyStatus("keyring", "****cdef")
    assert ring.passwords == {DEEPSEEK.origin: KEY}
    await keys.set(DEEPSEEK, None)
    assert (await keys.status(DEEPSEEK), ring.passwords, keys.redact(KEY)) == (
        KeyStatus("none"),
        {},
        "[redacted]",
    )


@pytest.mark.parametrize("backend", [keyring.backends.fail.Keyring, keyring.backends.null.Keyring])
async def test_without_a_keyring_a_key_lasts_for_the_process(backend, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend())
    keys = Keys(Host(), None, DEEPSEEK)
    assert await keys.get(DEEPSEEK) is None
    await keys.set(DEEPSEEK, KEY)
    assert (await keys.get(DEEPSEEK), (await keys.status(DEEPSEEK)).source) == (KEY, "memory")
    assert await keys.get(OTHER) is None


async def test_what_is_not_a_key_is_refused_and_a_stand_in_is_not_redacted():
    keys = Keys(Host(), "ollama", DEEPSEEK)
    with pytest.raises(InvalidInput, match="not an API key"):
        await keys.set(DEEPSEEK, "the first line")
    assert keys.redact("ollama: the first line") == "ollama: the first line"


async def test_a_key_stored_by_another_window_is_found_after_a_refusal(ring, tmp_path):
    async with raw_server(answer(401), HELLO) as server:
        model = DeepSeek(
            lambda: Settings(base_url=server.url), Keys(Host(), None, OTHER), Attachments(tmp_path)
        )
        with pytest.raises(ModelError):
            await model.complete(request(), Heard())
        ring.passwords[server.url] = KEY
        await model.complete(request(), Heard())
        await model.aclose()
    assert f"Bearer {KEY}" in server.heads[1]
