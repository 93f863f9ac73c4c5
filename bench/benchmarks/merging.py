"""What an isolated chat's review, update, merge and discard take, by the size of repository and work.

    python bench/benchmarks/merging.py [--files 5000 50000] [--changed 10 1000]

The yardstick is `git add -A` and `git diff --cached` of the same work, in the checkout's own Git.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import trio
from isolation import cost_of
from undo import file_in, git, large_repository

import whalepod


def change(folder: Path, numbers: list[int], word: str) -> None:
    for number in numbers:
        with open(file_in(folder, number), "a") as file:
            file.write(f"{word} = {number}\n")


def plain_git(tree: Path) -> None:
    git(tree, "add", "-A")
    git(tree, "diff", "--cached", "--output=.git/diff")


async def one_chat(runtime: whalepod.Runtime, folder: Path, files: int, changed: int) -> str:
    chat = await runtime.new_conversation(isolated=True)
    (tree,) = (await chat.roots()).folders.values()
    # Beside the workspace's uncommitted changes, which a commit could not be told apart from.
    dirty = {number * files // 15 for number in range(15)}
    clean = [number for number in range(files) if number not in dirty]
    own, theirs, committed = (clean[start :: len(clean) // changed][:changed] for start in range(3))
    costs = {}
    # Git reads again every file that is as young as its index, as a chat's first turn makes it do.
    await trio.sleep(1.1)
    await chat.update_checkout()
    git(tree, "status")
    change(tree, own, "own")
    change(folder, theirs, "theirs")
    costs["Git"] = await cost_of(partial(trio.to_thread.run_sync, plain_git, tree))
    costs["review"] = await cost_of(chat.checkout)
    costs["update"] = await cost_of(chat.update_checkout)
    costs["merge"] = await cost_of(partial(merge, chat, changed, commit=False))
    git(folder, "commit", "-qm", "Both", "--", *(str(file_in(folder, number)) for number in own + theirs))
    change(tree, committed, "committed")
    costs["commit"] = await cost_of(partial(merge, chat, changed, commit=True))
    change(tree, own, "discarded")
    costs["discard"] = await cost_of(chat.discard_checkout)
    return ", ".join(f"{name} {cost}" for name, cost in costs.items())


async def merge(chat: whalepod.Chat, changed: int, *, commit: bool) -> None:
    if len((report := await chat.merge(commit=commit)).paths) != changed:
        raise SystemExit(f"The merge went wrong: {report}")


async def measure(chosen: argparse.Namespace, base: Path) -> None:
    for files in chosen.files:
        large_repository(folder := base / f"{files}" / "work", files)
        git(folder, "config", "user.name", "Benchmark")
        git(folder, "config", "user.email", "benchmark@example.invalid")
        async with whalepod.open_runtime(folder, home=folder.with_name("home")) as runtime:
            for changed in chosen.changed:
                costs = await one_chat(runtime, folder, files, changed)
                print(f"{changed:,} of {files:,} files: {costs}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[5_000, 50_000])
    parser.add_argument("--changed", type=int, nargs="+", default=[10, 1_000])
    with tempfile.TemporaryDirectory() as base:
        trio.run(measure, parser.parse_args(), Path(base).resolve())


if __name__ == "__main__":
    main()
