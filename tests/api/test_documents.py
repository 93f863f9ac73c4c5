"""Notebooks and PDFs reach the model as text."""

import json
import subprocess

import pytest

from tests.support.documents import PICTURE, as_jupyter_saves, notebook, pdf
from tests.support.harness import rig, workspace_in
from tests.support.rounds import results_of
from tests.support.simulation import Reply, call

SAVED = as_jupyter_saves(notebook())
CELLS = """\
#%% cell 1 markdown
# Año
#%% cell 2 code
name = "sales"
plot(name)
#%> [image/png, not shown]
#%> <Figure>
#%% cell 3 code
print("hello")
#%> hello
"""


def edit_call(search, replace):
    return call("edit_file", path="a.ipynb", search=search, replace=replace)


async def test_a_notebook_is_read_by_cell(tmp_path):
    (read,) = await results_of(tmp_path, {"a.ipynb": SAVED}, call("read_file", path="a.ipynb"))
    assert read.startswith(CELLS)
    assert len(read) < 500


@pytest.mark.parametrize(
    "save",
    [
        as_jupyter_saves,
        lambda plain: "\ufeff" + as_jupyter_saves(plain).replace("\n", "\r\n"),
        lambda plain: json.dumps(plain, indent=2),
        lambda plain: json.dumps(plain, separators=(",", ":")),
    ],
)
async def test_editing_cells_changes_no_other_byte(tmp_path, save):
    await results_of(
        tmp_path,
        {"a.ipynb": save(notebook())},
        edit_call('name = "sales"\nplot(name)', 'name = "costs"\nlog()\nplot(name)'),
        edit_call("hello", "bye"),
        call("apply_patch", path="a.ipynb", diff="@@\n # Año\n+Text\n"),
        edit_call("Python 3", "Python"),
    )
    expected = notebook()
    expected["cells"][0]["source"] = ["# Año\n", "Text"]
    expected["cells"][1]["source"] = ['name = "costs"\n', "log()\n", "plot(name)"]
    expected["cells"][2]["source"] = ['print("bye")']
    expected["metadata"]["kernelspec"]["display_name"] = "Python"
    assert (tmp_path / "work/a.ipynb").read_bytes() == save(expected).encode()


async def test_cells_are_added_and_removed_by_their_headings(tmp_path):
    await results_of(
        tmp_path,
        {"a.ipynb": SAVED},
        edit_call('#%% cell 3 code\nprint("hello")\n#%> hello\n', ""),
        edit_call("# Año\n", "# Año\n#%% new code\nimport os\n"),
        call("create_file", path="b.ipynb", content="#%% new markdown\nHi\n"),
    )
    title, new, plot = json.loads((tmp_path / "work/a.ipynb").read_bytes())["cells"]
    assert [title, plot] == notebook()["cells"][:2]
    assert len(new.pop("id")) == 8
    blank = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    assert new == {**blank, "source": ["import os"]}
    assert json.loads((tmp_path / "work/b.ipynb").read_bytes())["cells"][0]["source"] == ["Hi"]


async def test_no_write_damages_a_notebook(tmp_path):
    _, broken, headless, plain = await results_of(
        tmp_path,
        {"a.ipynb": SAVED},
        call("read_file", path="a.ipynb"),
        edit_call('"nbformat": 4,', '"nbformat": 4'),
        edit_call("#%% cell 1 markdown\n", ""),
        call("create_file", path="a.ipynb", content="print(1)\n"),
    )
    assert "damage the JSON" in broken
    assert "above the first cell" in headless
    assert "is a notebook" in plain
    assert (tmp_path / "work/a.ipynb").read_bytes() == SAVED.encode()


async def test_base64_is_left_out_and_so_cannot_be_overwritten(tmp_path):
    page = f'<img src="data:image/png;base64,{PICTURE}">\n<p>End</p>\n'
    read, overwrite, digits = await results_of(
        tmp_path,
        {"a.html": page, "pi": f'"{"31415" * 1000}"'},
        call("read_file", path="a.html"),
        call("create_file", path="a.html", content="<p>End</p>"),
        call("read_file", path="pi"),
    )
    assert read == page.replace(PICTURE, "[66,668 characters of base64 left out]")
    assert "not read all" in overwrite
    assert len(digits) == 5002


async def test_the_git_changes_that_go_with_a_prompt_hold_no_base64(tmp_path):
    work = workspace_in(tmp_path, {"a.ipynb": SAVED})
    for arguments in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *arguments], cwd=work, check=True)
    async with rig(tmp_path, [Reply("Done.")]) as r:
        await r.run()
        sent = r.sim.chats[0].raw.decode()
    assert "hello" in sent
    assert PICTURE[:100] not in sent


async def test_a_pdf_is_read_as_its_text_or_the_reason_is_given(tmp_path):
    files = {"a.pdf": pdf("First words", "Last words"), "scan.pdf": pdf(""), "cut.pdf": pdf("Words")[:90]}
    read, scan, cut = await results_of(tmp_path, files, *(call("read_file", path=name) for name in files))
    assert read.startswith("[Page 1 of 2]\nFirst words\n[Page 2 of 2]\nLast words\n")
    assert "without text" in scan
    assert "damaged" in cut


@pytest.mark.parametrize("folder", ["work", "."])
async def test_attached_documents_are_sent_as_their_text(tmp_path, folder):
    workspace_in(tmp_path)
    files = {"a.pdf": pdf("Quarterly words"), "a.ipynb": SAVED.encode()}
    async with rig(tmp_path, [Reply("Done.")]) as r:
        chat = await r.runtime.new_conversation()
        for name, data in files.items():
            (tmp_path / folder / name).write_bytes(data)
        attachments = [await chat.attach_file(tmp_path / folder / name) for name in files]
        await (await chat.send("Look", attachments=attachments)).wait()
        sent = json.loads(r.sim.chats[0].raw)["messages"][-1]["content"]
    assert "Quarterly words" in sent
    assert CELLS in sent
    assert PICTURE[:100] not in sent
