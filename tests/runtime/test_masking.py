"""What is masked, and what is not."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tokens import AWS_SECRET, DEEPSEEK, GITHUB, KEY_LINES, PASSWORD, PRIVATE_KEY, noise
from whalepod.masking.masker import Masker
from whalepod.masking.pasted import PastedSecrets
from whalepod.masking.secret_files import SecretFiles
from whalepod.masking.values import Values
from whalepod.storage.checkpoint import Checkpoint
from whalepod.storage.history_file import StoredHistory
from whalepod.text.redaction import Redactor
from whalepod_protocol import events

TOKENS = [
    GITHUB,
    DEEPSEEK,
    "github_pat" + "_" + noise(82),
    "glpat" + "-" + noise(20),
    "AKI" + "A" + noise(16, "ABCDEFGH234567"),
    "AIz" + "a" + noise(35),
    "xoxb" + "-1234567890-1234567890-" + noise(24),
    "sk_live" + "_" + noise(24),
    "sk-ant" + "-api03-" + noise(95),
    "npm" + "_" + noise(36),
    "SG" + f".{noise(22)}.{noise(43)}",
    "ey" + f"J{noise(30)}.eyJ{noise(50)}.{noise(43)}",
]
PLACES = [
    *((token, around) for token in TOKENS for around in ("{}", '"a\\n{}"')),
    (GITHUB, "@@ -0,0 +1 @@\n+{}"),
    ("hunter2", "postgres://db/app?user=a&password={}"),
    (noise(30), "https://host/file?access_token={}&raw=1"),
    (GITHUB, "?next=a%3D{}&b"),
    ("hunter2", "postgres://app:{}@db/app"),
    ("p@ss!w0rd", "redis://:{}@10.0.0.1:6379"),
    (noise(40, "0123456789abcdef"), "url = https://{}@host/a.git"),
    (PASSWORD, "jdbc:mysql://db/app?user=a&password={}&ssl=1"),
    (noise(60), "extraheader = AUTHORIZATION: basic {}"),
    (noise(30), "> Authorization: Bearer {}"),
    (AWS_SECRET, "aws_secret_access_key = {}"),
]


def streamed(mask, text, size):
    data, written = text.encode(), []
    with mask.filtering(written.append) as write:
        for start in range(0, len(data), size):
            write(data[start : start + size])
    return b"".join(written).decode()


@pytest.mark.parametrize(("secret", "around"), PLACES, ids=range(len(PLACES)))
def test_a_secret_of_a_known_shape_is_masked_whole_or_in_a_stream(secret, around):
    text, masked = around.format(secret), around.format("[redacted]")
    assert [Masker()(text), *(streamed(Masker(), text, size) for size in (1, 7))] == [masked] * 3
    assert Masker()(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        PRIVATE_KEY,
        PRIVATE_KEY.replace("\n", "\r\n"),
        json.dumps({"private_key": PRIVATE_KEY}),
        "".join(f"+  {line}\n" for line in PRIVATE_KEY.splitlines()),
        "".join(f"a/b.txt:{n}:{line}\n" for n, line in enumerate(PRIVATE_KEY.splitlines())),
    ],
    ids=["plain", "crlf", "json", "diff", "grep"],
)
def test_a_private_key_is_masked_line_by_line(text):
    expected = text
    for line in KEY_LINES:
        expected = expected.replace(line, "[redacted]")
    assert [Masker()(text), streamed(Masker(), text, 50)] == [expected] * 2


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://scott:tiger@localhost/test  mysql://user:password@host  amqp://guest:guest@mq",
        "https://${USER}:${PASSWORD}@host  f'https://{user}:{password}@{host}'  ssh://git@host:22/a",
        "https://host:8080/a@b  https://registry.example/@scope/name",
        "AKIAIOSFODNN7" + "EXAMPLE  ghp_" + "x" * 36,
        "sk-learn-compatible-estimator-api  task-0123456789abcdef0123456789  npm_config_registry_for_scopes",
        'if line == "-----BEGIN PRIVATE KEY-----":\n    skip()\nend = "-----END PRIVATE KEY-----"',
        "Authorization: Bearer ${token}  Bearer authentication-is-required-here",
        'dependencies = [("auth", "0002_alter_permission_name_max_length")]',
        'fields = ("username", "password1", "password2")',
        "image_token_index: int = 256_001\npad_token = '<pad>'\nmax_tokens=100000",
        "pageToken = res.body?.nextPageToken;\nconst password = process.env.SESSION_PASSWORD!",
        "const TOKEN_ENV = 'NEXT_PRIVATE_TOKEN'\nconst SECRET = 'NEXT_AGENT_CREDENTIAL'",
        "password = getpass()\nself.password = password",
        "token: Optional[str] = None\nsecret = settings.SECRET",
        "DB_PASSWORD=${DB_PASSWORD}\nAPI_KEY=your-api-key\nTOKEN_URL=https://host/token\nSECRET_KEY=changeme",
        '_UNICODE_TOKEN = "dbapiunicode"',
        "a lone \udc80 surrogate",
    ],
)
def test_ordinary_text_stays_as_it_is(text):
    assert Masker().with_assignments(text) == text


@pytest.mark.parametrize(
    ("value", "around"),
    [
        ("hunter2", 'password = "{}"'),
        ("correcthorse", "+export DB_PASSWORD={}\n"),
        ("s3cret-pw", "  password: {}\r\n"),
        (noise(32), "https://host/public.jpeg?alt=media&token={}"),
        (PASSWORD, '{{"clientSecret": "{}"}}'),
        (noise(32), 'const stripeKey: string = "{}";'),
        (noise(32), 'os.environ.get("API_TOKEN", "{}")'),
        ("django-insecure-(k#2)a9=x!7f", "SECRET_KEY = '{}'"),
    ],
)
def test_an_assigned_value_is_masked_only_where_that_is_asked_for(value, around):
    text = around.format(value)
    assert (Masker().with_assignments(text), Masker()(text)) == (around.format("[redacted]"), text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", "HOST=localhost\r\nexport DB_PASSWORD='{}' # prod\r\n"),
        (".env.local", "DATABASE_URL=postgres://app:{}@localhost/app"),
        ("a/b/secrets.yaml", "db:\n  host: localhost\n  password: {}\n"),
        ("auth.json", '{{"host":"localhost","token":"{}"}}'),
        ("prod.tfvars", 'db_password = "{}"'),
        (".npmrc", "//localhost/:_authToken={}"),
        (".netrc", "machine localhost login me password {}"),
        (".pgpass", "localhost:5432:app:me:{}\n"),
        ("config/master.key", "{}\n"),
    ],
)
def test_the_values_of_secret_files_are_learnt(tmp_path, name, content, encoding):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(content.format(PASSWORD).encode(encoding))
    (files := SecretFiles(tmp_path, tmp_path / "home")).update()
    assert Masker(values=[files.values])(f"localhost {PASSWORD}") == "localhost [redacted]"


def test_a_plain_value_is_masked_only_beside_its_name_and_a_path_never():
    (values := Values()).learn_variables(
        {
            "DB_PASSWORD": "swordfish",
            "PWD": "/home/me/app",
            "SSH_AUTH_SOCK": "/tmp/agent.12",
            "PGPASSWORD": "postgres",
        }
    )
    text = "DB_PASSWORD={} swordfish PWD=/home/me/app /tmp/agent.12 PGPASSWORD=postgres"
    assert Masker(values=[values])(text.format("swordfish")) == text.format("[redacted]")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [GITHUB, PASSWORD, PASSWORD[:5], "ghp_", "https://a:b1c2d3@h/", "鲸", "\n", PRIVATE_KEY]
        )
    ),
    st.integers(1, 300),
)
def test_a_stream_is_masked_alike_however_it_is_split(words, size):
    (values := Values()).learn(PASSWORD)
    mask, text = Masker(values=[values]), " ".join(words)
    assert streamed(mask, text, size) == mask(text)


@pytest.mark.parametrize("text", [b"tests ....", b"Password:", b"up at http://localhost:3000/", b"ready"])
def test_an_unended_line_is_shown_at_once(text):
    written = []
    with Masker().filtering(written.append) as write:
        write(text)
        assert written == [text]


def test_a_key_that_the_model_repeats_in_pieces_reaches_no_checkpoint(tmp_path):
    (pasted := PastedSecrets(Redactor())).note(DEEPSEEK)
    checkpoint = Checkpoint(tmp_path / "checkpoint", StoredHistory(None), pasted)
    for piece in (f"Use {DEEPSEEK[:12]}", DEEPSEEK[12:24], f"{DEEPSEEK[24:]} there"):
        checkpoint.append([events.Delta("c", "g", "e", "content", piece)], None, sync=False)
    lines = map(json.loads, checkpoint.path.read_text().splitlines()[1:])
    assert "".join(each["content"] for line in lines for each in line["records"]) == "Use [redacted] there"
