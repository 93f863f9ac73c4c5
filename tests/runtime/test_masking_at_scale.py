"""The short cuts that keep masking quick miss no secret."""

import random
import re

import pytest

from tests.support.tools import file_caller, plant
from whalepod.masking.masker import Masker
from whalepod.masking.secret_files import SecretFiles
from whalepod.masking.values import Values
from whalepod.masking.workspace import WorkspaceMasker
from whalepod.system.atomic import write_atomically
from whalepod.text.cutting import without_cut_word
from whalepod.tools.files import reading
from whalepod.workspace.diffs import line_diff

SECRET = "q7Zp2Lm9Xw4Rt8Vb"


def test_each_of_many_values_is_masked_wherever_it_starts():
    chance, values = random.Random(1), Values()
    mask = Masker(values=[values], formats=False)
    values.learn("ab1", "p=")
    for number in range(120):
        values.learn(secret := "Z" + chance.randbytes(20).hex()[: 7 + number % 20])
        for lead in ("", ".", "..", "..."):
            assert mask(lead + secret) == f"{lead}[redacted]"
    assert mask("p=ab1") == "p=[redacted]"


def learnt(root, files):
    plant(root, files)
    (secrets := SecretFiles(root, root / "home")).update()
    return Masker(values=[secrets.values])


def streamed(mask, text, size):
    written, data = [], text.encode()
    with mask.filtering(written.append) as write:
        for at in range(0, len(data), size):
            write(data[at : at + size])
    return b"".join(written).decode()


def test_every_value_of_every_file_is_masked(tmp_path):
    secrets = [f"same-start/{number}/same+end" for number in range(6000)]
    files = {
        f"{first}.env": "".join(f"TOKEN_{at}={secrets[at]}\n" for at in range(first, first + 20))
        for first in range(0, 6000, 20)
    }
    mask = learnt(tmp_path, files)
    text, masked = " ".join([*secrets, "same-start/x"]), "[redacted] " * 6000 + "same-start/x"
    assert mask(text) == masked
    assert streamed(mask, text, 997) == masked


def test_a_secret_file_is_found_behind_any_number_of_folders(tmp_path):
    for number in range(5100):
        (tmp_path / str(number)).mkdir()
    assert learnt(tmp_path, {"z/z/.env": f"PASSWORD={SECRET}\n"})(SECRET) == "[redacted]"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("lead", [2**20 - 20, 2**21 - 20])
def test_a_large_secret_file_is_learnt_to_its_end(tmp_path, lead, encoding):
    state = " " * lead + f'"password": "{SECRET}",\n'
    assert learnt(tmp_path, {"a.tfstate": state.encode(encoding)})(SECRET) == "[redacted]"


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_a_long_value_is_masked_whole_and_in_any_excerpt(tmp_path, quote):
    secret = random.Random(1).randbytes(20_000).hex()
    line = f"KEYSTORE_SECRET={quote}{secret}{quote}\n"
    mask = learnt(tmp_path, {".env": line})
    assert mask(f"a {secret} b") == "a [redacted] b"
    assert mask.excerpt(secret, 20_000, 20_300) == "[redacted]"
    assert streamed(mask, f"< {secret} >", 4096).replace("[redacted]", "") == "<  >"
    assert Masker().with_assignments(line) == line.replace(secret, "[redacted]")


@pytest.mark.parametrize("lead", [0, 2**20 - 8, 4 * 2**20])
async def test_a_page_of_a_file_too_large_to_hold_shows_no_half_of_a_secret(tmp_path, monkeypatch, lead):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 0)
    plant(tmp_path / "work", {"a.log": f"{' ' * lead}ghp_{SECRET * 2} end\n"})
    result = await file_caller(tmp_path).call("read_file", path="a.log", column=lead + 11)
    assert result.text.startswith("[redacted] end\n")


@pytest.mark.parametrize("shift", range(0, 40, 8))
def test_the_diff_of_a_huge_line_holds_no_half_of_a_secret(shift):
    tokens = f"ghp_{SECRET * 2}, " * 100
    old, new = (f"{tokens}{' ' * shift}{word} {tokens}\n" for word in ("old", "new"))
    texts = Masker().pieces(line_diff("./a.js", old, new).texts)
    assert [set(re.findall(r"\w+", text)) for text in texts] == [{"redacted", "old"}, {"redacted", "new"}]


@pytest.mark.parametrize("seed", range(30))
def test_a_change_inside_a_long_token_shows_no_part_of_it(seed):
    chance = random.Random(seed)
    token = f"eyJ{SECRET * 3}.eyJ{SECRET * chance.randint(30, 490)}.{SECRET * 3}"
    at = chance.randrange(len(token) - len(SECRET) * 30, len(token) - len(SECRET) * 4) if seed % 2 else 60
    before, after = ("- " * chance.choice([0, 200, 3000]) for _ in "ab")
    same = f"{token} {after}\n"
    old, new = (
        f"{same}{before}{each}{after and ' '}{after}\n" for each in (token, f"{token[:at]}_{token[at:]}")
    )
    shown = "".join(Masker().pieces(line_diff("./a.js", old, new).texts))
    assert re.findall(r"\w+", shown) == ["redacted"] * 3


def test_a_change_inside_a_token_too_long_for_a_secret_is_shown_in_part():
    old, new = (f"{'A' * 50_000}{word}{'B' * 50_000}\n" for word in ("old", "new"))
    assert line_diff("./a.js", old, new).texts == [
        f"…{'A' * 100}{word}{'B' * 1897}…\n" for word in ("old", "new")
    ]


def test_pieces_are_masked_as_their_whole_is():
    values = Values()
    for secret in SECRET, f"{SECRET[8:]}\n{SECRET[:8]}":
        values.learn(secret)
    pieces = ["plain", f"a {SECRET} b", "", SECRET, f"{SECRET[:8]} c", f"{SECRET} {SECRET}"]
    masked = ["plain", "a [redacted] b", "", "[redacted]", "[redacted] c", "[redacted] [redacted]"]
    assert Masker(values=[values]).pieces(pieces) == masked


@pytest.mark.parametrize("new", [".env", "src/.env", "a.py/.env"])
async def test_an_edit_starts_no_walk_but_a_new_secret_file_does(tmp_path, new):
    plant(tmp_path, {"a.py": "", "src/b.py": ""})
    files = SecretFiles(tmp_path, tmp_path / "home")
    await (mask := WorkspaceMasker(files=[files])).catch_up()
    write_atomically(tmp_path / "a.py", b"edited")
    assert files.seems_current()
    if new.startswith("a.py"):
        (tmp_path / "a.py").unlink()
    plant(tmp_path, {new: f"PASSWORD={SECRET}\n"})
    await mask.catch_up()
    assert mask(SECRET) == "[redacted]"


@pytest.mark.parametrize("shift", range(0, 40, 8))
@pytest.mark.parametrize("token", [f"ghp_{SECRET * 2}", f"ghp_{SECRET * 60}"], ids=["short", "huge"])
def test_a_huge_word_is_not_cut_through_a_token(shift, token):
    tokens = f"{token}&" * 100
    old, new = (f"{tokens}{'&' * shift}{word}&{tokens}\n" for word in ("old", "new"))
    shown = [*line_diff("./a.txt", old, new).texts, without_cut_word(tokens[: 3000 + shift])]
    assert [set(re.findall(r"\w+", text)) - {token} for text in shown] == [{"old"}, {"new"}, set()]
