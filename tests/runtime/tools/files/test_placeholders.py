"""A comment that stands for the text that it replaces is never written."""

import pytest

from whalepod_actors.ports.tools import ToolError

FUNCTIONS = [f"def f{n}():\n    return {n}\n\n" for n in range(30)]
OLD, FIRST, REST = "".join(FUNCTIONS), "def f0():\n    return -1\n\n", "".join(FUNCTIONS[1:])

PLACEHOLDERS = """\
# ... rest of the file unchanged ...
# rest of the code
# Rest of the file remains the same.
# (other functions unchanged)
# Keep all the other functions as they are
# ... existing code ...
# Keep existing implementation
# ...
# ... 29 more functions ...
// ... remaining methods ...
// …existing code…
// Previous code here
// All other functions stay exactly the same
/* rest of the styles omitted for brevity */
{/* ... rest of the component ... */}
<!-- ... existing content ... -->
<!-- The rest of the document is unchanged -->
-- everything else stays the same
; ... other settings ...
% remaining sections unchanged
REM rest of the script unchanged
[... rest of file ...]
(rest of the file unchanged)
... rest of the code ...
def f1(): ...  # same as before
    pass  # implementation unchanged
function f1() { /* unchanged */ }
# ... resto del archivo sin cambios ...
// El resto del código permanece igual
# ... código existente ...
# las demás funciones se mantienen igual
# ... 其余代码保持不变 ...
// 其他函数不变
# 此处省略其余代码
// ……原有代码……
<!-- 其餘內容不變 -->""".splitlines()

REAL = """\
...
    ...
def f1() -> int: ...
x = grid[..., 0]
    ...rest,
...rest: string[]
...existing
[settings]
(rest)
print("... rest of the file unchanged ...")
label = "a # ... rest of the file unchanged ..."
total = 0  # unchanged
# Other helpers
# Skip the rest of the file if the header is bad.
# The existing code relies on this order.
# Leaves the input unchanged.
# ... and then wait for the other side to close.
# TODO: implement the remaining functions
// Loading...
# Devuelve el resto de la división
# 如果文件不存在则保持原有行为并返回""".splitlines()


async def overwrite(chat, work, content, name="a.py", old=OLD):
    (work / name).write_text(old, encoding="utf-8")
    await chat.call("read_file", path=name)
    await chat.call("create_file", path=name, content=content)


@pytest.mark.parametrize("line", PLACEHOLDERS)
async def test_an_overwrite_with_a_placeholder_is_refused_and_told_why(chat, work, line):
    with pytest.raises(ToolError, match=r"is a placeholder.* 59 line\(s\) of ./a.py from line 2 "):
        await overwrite(chat, work, f"{FIRST}{line}\n")
    assert (work / "a.py").read_text() == OLD


async def test_edits_and_patches_are_held_to_the_same(chat, work):
    (work / "a.py").write_text(OLD)
    removed = "".join(f"-{line}\n" for line in REST.splitlines())
    with pytest.raises(ToolError, match="is a placeholder"):
        await chat.call(
            "edit_file", path="a.py", search="    return 7\n", replace="    # ... existing code\n"
        )
    with pytest.raises(ToolError, match="is a placeholder"):
        await chat.call("apply_patch", path="a.py", diff=f"@@\n{removed}+# rest unchanged\n")
    assert (work / "a.py").read_text() == OLD


async def test_bare_dots_are_a_placeholder_where_they_cannot_be_code(chat, work):
    with pytest.raises(ToolError, match="is a placeholder"):
        await overwrite(chat, work, f"{FIRST}...\n", name="a.ts")


@pytest.mark.parametrize("line", REAL)
async def test_real_code_and_comments_may_replace_any_amount(chat, work, line):
    await overwrite(chat, work, f"{FIRST}{line}\n")
    assert (work / "a.py").read_text(encoding="utf-8") == f"{FIRST}{line}\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, f"{FIRST}{REST}# ... existing code ...\n"),
        (f"{OLD}# ... existing code ...\n", f"{FIRST}# ... existing code ...\n"),
        (
            f"{OLD}# ... old code ...\n# rest unchanged\n",
            f"{OLD}# ... old code ...\n# ... existing code ...\n",
        ),
        ("a = 1\nb = 2\n", "a = 3\n# ...\nb = 4\n"),
    ],
    ids=["only added", "there before", "reworded", "nothing shrinks"],
)
async def test_such_a_comment_is_written_where_it_stands_for_nothing(chat, work, old, new):
    await overwrite(chat, work, new, old=old)
    assert (work / "a.py").read_text() == new
