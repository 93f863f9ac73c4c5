"""The command line of `compare`, and its table."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import trio

from ..documents import BadInput
from ..load.child import RunFailed
from ..terminal import new_console, new_table, positive
from .isolation import isolate
from .peers import DRIVERS, Peer, known_peers
from .trial import Figures, measure
from .workloads import WORKLOADS

Trials = dict[str, dict[str, list[Figures]]]
_COLUMNS = [
    ("flood\nµs/delta", "flood", "us_per_delta", ".1f"),
    ("paced\nCPU s", "paced", "cpu_s", ".2f"),
    ("paced\nMiB", "paced", "rss_mib", ".0f"),
    ("loop\nms", "loop", "round_ms", ".1f"),
    ("first\n20", "loop", "early_round_ms", ".1f"),
    ("last\n20", "loop", "late_round_ms", ".1f"),
    ("hello\ns", "hello", "first_request_s", ".2f"),
    ("request\nbytes", "hello", "first_request_bytes", ",.0f"),
]
_WORK_COLUMNS = [
    ("edit\nms", "edit", "round_ms", ".1f"),
    ("command\nms", "command", "round_ms", ".1f"),
    ("read-only\nms", "command-read-only", "round_ms", ".1f"),
    ("team\ns", "team", "last_request_s", ".2f"),
    ("team\nCPU s", "team", "cpu_s", ".2f"),
    ("team\nMiB", "team", "rss_mib", ".0f"),
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(known_peers(Path()))
    parser.add_argument(
        "peers", nargs="*", metavar="PEER", help=f"of {names} (default: all that are installed)"
    )
    parser.add_argument(
        "--peers-dir",
        type=Path,
        default=Path("peers"),
        metavar="DIR",
        help=f"where `sh {DRIVERS / 'install.sh'} DIR` put them (default: ./peers)",
    )
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="may repeat (default: all)")
    parser.add_argument("--repeats", type=positive(int), default=3, help="default: %(default)s")
    parser.add_argument(
        "--allow-network", action="store_true", help="run peers outside a loopback-only network namespace"
    )
    parser.add_argument("--json", action="store_true", help="print the medians and every trial")


def run(args: argparse.Namespace) -> int:
    if sys.platform == "win32":
        raise BadInput("compare needs Linux or macOS.")
    peers = _choose(args.peers, args.peers_dir.resolve())
    foreign = not all(peer.ours for peer in peers.values())
    if foreign and not args.allow_network and not isolate(args.argv):
        raise BadInput(
            "Some peers report home, and this system gives no network namespace to hold them in. "
            "Their drivers turn reporting off; pass --allow-network to rely on that."
        )
    # CPU per delta is net of start-up, which `hello` measures.
    workloads = list(dict.fromkeys(["hello", *(args.workload or WORKLOADS)]))
    with tempfile.TemporaryDirectory(prefix="whalepod-compare-") as scratch:
        node = args.peers_dir.resolve() / "node/bin"
        trials, failures = trio.run(_run_all, peers, workloads, args.repeats, Path(scratch), node)
    medians = {name: _medians(by_workload) for name, by_workload in trials.items()}
    if args.json:
        print(json.dumps({"medians": medians, "trials": trials, "failures": failures}))
    else:
        for columns in _COLUMNS, _WORK_COLUMNS:
            if shown := [column for column in columns if column[1] in workloads]:
                _print_table(medians, shown, args.repeats)
    return 1 if failures else 0


def _choose(names: list[str], folder: Path) -> dict[str, Peer]:
    known = known_peers(folder)
    for name in names:
        if name not in known:
            raise BadInput(f"No peer is called {name}. There are {', '.join(known)}.")
        if not known[name].needs.exists():
            raise BadInput(f"{name} is not installed. Run: sh {DRIVERS / 'install.sh'} {folder} {name}")
    return {name: known[name] for name in names or known if known[name].needs.exists()}


async def _run_all(
    peers: dict[str, Peer], workloads: list[str], repeats: int, scratch: Path, node: Path
) -> tuple[Trials, list[str]]:
    trials: Trials = {name: {} for name in peers}
    failures = []
    # Interleaved, so that a noisy minute does not land on one peer.
    plan = [
        (workload, name)
        for workload in workloads * repeats
        for name, peer in peers.items()
        if peer.can_run(WORKLOADS[workload])
    ]
    console = new_console(stderr=True)
    for number, (workload, name) in enumerate(plan, 1):
        try:
            with console.status(f"{number}/{len(plan)} {name}: {workload}", refresh_per_second=1):
                figures = await measure(peers[name], workload, scratch / name, node)
        except RunFailed as failure:
            failures.append(f"{name} failed {workload}: {failure}")
            console.print(failures[-1], style="red")
        else:
            trials[name].setdefault(workload, []).append(figures)
    return trials, failures


def _medians(by_workload: dict[str, list[Figures]]) -> dict[str, Figures]:
    medians = {
        workload: {key: statistics.median(trial[key] for trial in trials) for key in trials[0]}
        for workload, trials in by_workload.items()
    }
    if "flood" in medians and "hello" in medians:
        spent = medians["flood"]["cpu_s"] - medians["hello"]["cpu_s"]
        medians["flood"]["us_per_delta"] = 1e6 * spent / WORKLOADS["flood"].deltas
    return medians


def _print_table(
    medians: dict[str, dict[str, Figures]], columns: list[tuple[str, str, str, str]], repeats: int
) -> None:
    table = new_table("", *(title for title, *_ in columns))
    table.caption = f"Medians of {repeats}. Lower is better. Compare only within one run."
    for name, figures in medians.items():
        values = ((figures.get(workload, {}).get(key), form) for _, workload, key, form in columns)
        table.add_row(name, *("" if value is None else format(value, form) for value, form in values))
    new_console().print(table)
