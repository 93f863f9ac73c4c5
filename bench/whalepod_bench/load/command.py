"""The command line of `load`."""

import argparse
import functools
import json
import os
import time
from pathlib import Path

import attrs
import trio
from rich.console import Console
from rich.live import Live

from ..documents import BadInput, read_document
from ..simulator.request import Json
from ..terminal import new_console, port_number
from .child import RunFailed
from .page import render_page
from .prompts import read_prompts
from .record import Record
from .run import Setup, run_scenario
from .scenario import Scenario, built_in_names, load_scenario, parse_change
from .server import KEY_VARIABLE, Server, find_server
from .spending import confirm_spending
from .sweep import find_capacity, sweep
from .table import print_report
from .targets import Address

_SHORTHANDS = ("conversations", "turns", "max_concurrent", "seed", "input_tokens", "output_tokens")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(built_in_names())
    parser.add_argument(
        "scenario", nargs="?", help=f"a TOML or JSON file, a report to repeat, or one of {names}"
    )
    what = parser.add_argument_group("the scenario")
    for name in _SHORTHANDS:
        what.add_argument(f"--{name.replace('_', '-')}", type=int, metavar="N")
    what.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="any field, as TOML")
    what.add_argument(
        "--prompts", type=os.path.abspath, metavar="FILE", help="your own, as .txt, .jsonl or .json"
    )
    loads = what.add_mutually_exclusive_group()
    loads.add_argument("--sweep", action="store_true", help="run it at caps of 1, 2, 4, 8 and 16")
    loads.add_argument(
        "--capacity", action="store_true", help="find the highest load that meets its thresholds"
    )
    where = parser.add_argument_group("the runtime (default: a bridge process of its own)")
    either = where.add_mutually_exclusive_group()
    either.add_argument("--in-process", action="store_true", help="embed it, with no socket")
    either.add_argument("--bridge", type=Path, metavar="FILE", help="join the `serve --json` that wrote FILE")
    model = parser.add_argument_group("the model (default: the simulator)")
    model.add_argument("--endpoint", metavar="URL", help=f"a real API, with its key in {KEY_VARIABLE}")
    model.add_argument("--model", metavar="NAME", help="default: the server's only one, or deepseek-flash")
    model.add_argument(
        "--simulator-port", type=port_number, default=0, metavar="N", help="for use with --bridge"
    )
    model.add_argument("--yes", action="store_true", help="agree to the cost without being asked")
    model.add_argument(
        "--allow-commands",
        action="store_true",
        help="let a real model or a running bridge change and run things",
    )
    output = parser.add_argument_group("the report")
    output.add_argument("--json", action="store_true", help="print one JSON object in place of the table")
    output.add_argument("--html", type=Path, metavar="FILE", help="also write a page with plots")


def run(args: argparse.Namespace) -> int:
    changes = {name: value for text in args.set for name, value in parse_change(text).items()}
    given = {name: getattr(args, name) for name in (*_SHORTHANDS, "model", "prompts")}
    scenario = load_scenario(
        args.scenario, changes | {name: value for name, value in given.items() if value is not None}
    )
    _check_usage(scenario, args)
    console = new_console(stderr=True)
    try:
        server = trio.run(find_server, args.endpoint, scenario.model) if args.endpoint else None
        scenario = attrs.evolve(scenario, model=server.model) if server else scenario
        run_once = functools.partial(_run_once, server=server, args=args, console=console)
        if args.capacity:
            report = find_capacity(scenario, run_once, counts_errors=bool(server))
        else:
            report = sweep(scenario, run_once) if args.sweep else run_once(scenario)
    except RunFailed as failure:
        console.print(str(failure), style="red")
        return 1
    if args.json:
        print(json.dumps(report))
    else:
        print_report(report, new_console())
    if args.html:
        args.html.write_text(render_page(report), encoding="utf-8")
    return 0 if report["passed"] else 1


def _check_usage(scenario: Scenario, args: argparse.Namespace) -> None:
    varies_cap = args.sweep or (args.capacity and not scenario.arrival_rate)
    if args.bridge and (varies_cap or args.endpoint or scenario.workspaces > 1 or args.max_concurrent):
        raise BadInput("A running bridge keeps its own cap, endpoint and workspace.")
    if args.html and (args.html.is_dir() or not args.html.parent.is_dir()):
        raise BadInput(f"--html: cannot write a file at {args.html}")
    if args.capacity and not (scenario.at_most or scenario.at_least):
        raise BadInput("""--capacity needs a threshold, such as --set 'at_most={"model.ttft_ms.p90"=500}'""")
    if scenario.output_tokens and not args.endpoint:
        raise BadInput("`output_tokens` needs --endpoint. The simulator's replies have `text_deltas`.")
    if scenario.prompts:
        read_prompts(Path(scenario.prompts))


def _run_once(scenario: Scenario, server: Server | None, args: argparse.Namespace, console: Console) -> Json:
    live = Live(console=console, transient=True, auto_refresh=False)

    def show_progress(record: Record) -> None:
        if console.is_terminal:
            live.start()
            live.update(_progress(record), refresh=True)

    setup = Setup(
        in_process=args.in_process,
        bridge=Address.of(read_document(args.bridge)) if args.bridge else None,
        server=server,
        simulator_port=args.simulator_port,
        allow_commands=args.allow_commands,
        confirm_spending=functools.partial(confirm_spending, agreed=args.yes),
        on_progress=show_progress,
    )
    try:
        return trio.run(run_scenario, scenario, setup)
    finally:
        live.stop()


def _progress(record: Record) -> str:
    scenario, turns = record.scenario, record.turns
    unfinished = [turn for turn in turns if not turn.outcomes]
    running = sum(turn.accepted_at is not None for turn in unfinished)
    elapsed = f"{time.monotonic() - record.started_at:.0f}"
    ended = f"{len(turns) - len(unfinished):,}"
    if scenario.duration is None:
        done = f"{elapsed} s, {ended} of about {scenario.conversations * scenario.turns:,}"
    else:
        done = f"{elapsed} of {scenario.duration:.0f} s, {ended}"
    memory = f", {record.samples[-1].rss_mib:.0f} MiB" if record.samples else ""
    return f"{done} turns ended, {running} running, {len(unfinished) - running:,} waiting{memory}"
