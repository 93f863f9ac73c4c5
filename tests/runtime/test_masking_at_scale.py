"""The short cuts that keep masking quick miss no secret."""

import random

import pytest

from tests.support.tools import plant
from whalepod.masking.masker import Masker
from whalepod.masking.values import Values
from whalepod.masking.workspace import SecretFiles, WorkspaceMasker
from whalepod.system.atomic import write_atomically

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
