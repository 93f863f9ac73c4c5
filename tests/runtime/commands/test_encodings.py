"""Output that is not UTF-8 reaches the model as the text that it is."""

import pytest

from tests.support.processes import open_shell
from whalepod.commands.screen import Screen

SAMPLES = [
    ("gbk", "错误：系统找不到指定的文件，请检查路径是否正确。"),
    ("shift_jis", "エラー: 指定されたファイルが見つかりません。パスを確認してください。"),
    ("cp1251", "Ошибка: не удается найти указанный файл, проверьте путь."),
    ("cp1252", "Erreur : le fichier spécifié est introuvable. Vérifiez le chemin d'accès."),
]


@pytest.mark.parametrize(("encoding", "text"), [*SAMPLES, ("utf-16", "Not found.")])
def test_it_is_decoded_however_it_is_split(encoding, text):
    screen = Screen()
    for byte in text.encode(encoding):
        screen.feed(bytes([byte]))
    assert screen.text() == screen.whole() == screen.reader().take(1000) == text


async def test_both_ends_of_a_long_output_are_decoded(tmp_path):
    encoding, text = SAMPLES[0]
    async with open_shell(tmp_path) as shell:
        (shell.folder / "log").write_bytes(f"{text}\r\n".encode(encoding) * 2000)
        lines = (await shell.command("cat log")).text.splitlines()
    assert [line for line in lines[1:] if "left out" not in line] == [text] * (len(lines) - 2)
