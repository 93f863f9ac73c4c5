"""The peak memory of a whole process that changes a large file in a turn, and of one that undoes that.

    python bench/benchmarks/large_edit.py [--megabytes 30] [FORM ...]

No model could read such a file or write it out, so the overwrite calls the tool itself, and its figure
leaves out the content that it is handed. It runs on Linux.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from hashlib import file_digest
from pathlib import Path

import trio

import whalepod

FORMS = {
    "plain": ("utf-8", "\n", "a remark"),
    "crlf": ("utf-8", "\r\n", "a remark"),
    "emoji": ("utf-8", "\n", "a whale 🐋"),
    "utf-16": ("utf-16", "\r\n", "a remark"),
    "gbk": ("gbk", "\n", "这是一行中文的注释"),
}
KEY = "sk-simulator"
STEPS = ("edit", "undo", "patch", "overwrite", "replaceAll")


def lines_of(form: str, megabytes: int) -> Iterator[str]:
    encoding, ending, remark = FORMS[form]
    line = "value_{0:07} = compute({0:07})  # " + remark + "\n"
    count = megabytes * 10**6 // len(line.format(0).replace("\n", ending).encode(encoding))
    yield "first = 1\n"
    yield from map(line.format, range(count))
    yield "last = 1\n"


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def memory(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else 0


async def overwrite(base: Path, content: str) -> None:
    from search import Tools

    tools = Tools(base / "work", base / "home")
    tools.seen["./big.py"] = digest(base / "work/big.py")
    await tools.milliseconds("create_file", path="big.py", content=content)


async def converse(base: Path, step: str, url: str) -> None:
    async with whalepod.open_runtime(
        base / "work", home=base / "home", base_url=url, api_key=KEY, allow=["edits"]
    ) as runtime:
        if step == "undo":
            chat = runtime.chat((await runtime.history()).summaries[0].id)
            await chat.changes()
            await chat.undo_all()
        else:
            outcome = await (await runtime.new_conversation()).run(step)
            assert outcome.status == "completed", outcome


def measure(base: Path, step: str, url: str, form: str, megabytes: int) -> None:
    """In a process of its own."""
    before, given = digest(base / "work/big.py"), 0
    if step == "overwrite":
        content = "".join(lines_of(form, megabytes)).replace(" = 1\n", " = 3\n")
        given = sys.getsizeof(content)
        Path("/proc/self/clear_refs").write_text("5")  # The peak starts afresh.
    began = time.process_time()
    trio.run(overwrite, base, content) if step == "overwrite" else trio.run(converse, base, step, url)
    seconds, peak = time.process_time() - began, memory("VmHWM") - given
    assert digest(base / "work/big.py") != before
    print(f"{peak >> 20:5} MiB {peak / megabytes / 1e6:4.1f}x {seconds:4.1f} s", end="")


def main(forms: list[str], megabytes: int) -> None:
    from whalepod_bench.simulator import Reply, call, simulator_in_thread

    calls = {
        "edit": call("edit_file", path="big.py", search="value_0012345", replace="changed"),
        "patch": call(
            "apply_patch", path="big.py", diff="@@\n-first = 1\n+first = 2\n@@\n-last = 1\n+last = 2"
        ),
        "replaceAll": call("edit_file", path="big.py", search="compute", replace="work_it", replaceAll=True),
    }
    print(f"{'':8}" + "".join(f"{step:>22}" for step in STEPS))
    script = {step: [Reply(calls=[each])] for step, each in calls.items()}
    with simulator_in_thread(script, key=KEY) as simulator:
        for form in forms:
            with tempfile.TemporaryDirectory() as base:
                Path(base, "work").mkdir()
                with open(
                    f"{base}/work/big.py", "w", encoding=FORMS[form][0], newline=FORMS[form][1]
                ) as file:
                    file.writelines(lines_of(form, megabytes))
                print(f"{form:8}", end="", flush=True)
                for step in STEPS:
                    child = [f"--megabytes={megabytes}", form, "--measure", base, step, simulator.url]
                    subprocess.run([sys.executable, __file__, *child], check=True)
                print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", metavar="FORM", help=", ".join(FORMS))
    parser.add_argument("--megabytes", type=int, default=30)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        base, step, url = options.measure
        measure(Path(base), step, url, options.forms[0], options.megabytes)
    else:
        main(options.forms or list(FORMS), options.megabytes)
