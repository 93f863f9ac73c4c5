"""`whalepod-bench simulate`: serve a script until interrupted."""

import argparse
import json
from pathlib import Path

import trio

from .simulator import Reply, Request, Script, load_script, open_simulator, words
from .simulator.rules import CONTEXT_WINDOW, MODELS
from .terminal import port_number, positive

_PACE = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    replies = parser.add_mutually_exclusive_group()
    replies.add_argument(
        "script", nargs="?", type=Path, help="a JSON or TOML script (default: echo the prompt)"
    )
    replies.add_argument(
        "--tokens", type=positive(int), metavar="N", help=f"answer with N made-up tokens, {_PACE} a second"
    )
    parser.add_argument("--slots", type=positive(int), metavar="N", help="replies at once (default: any)")
    parser.add_argument("--model", metavar="NAME", help="serve this model, in place of DeepSeek's")
    parser.add_argument("--port", type=port_number, default=0, help="default: any free port")
    parser.add_argument("--key", default="sk-simulator", help="the key to accept (default: %(default)s)")
    parser.add_argument("--context-window", type=positive(int), default=CONTEXT_WINDOW, metavar="TOKENS")
    parser.add_argument("--json", action="store_true", help='print {"url": ..., "key": ...}')


def run(args: argparse.Namespace) -> int:
    trio.run(_serve, _script(args), args)
    return 0


def _script(args: argparse.Namespace) -> Script:
    if args.tokens:
        return Reply(words(args.tokens), pace=_PACE)
    return load_script(args.script) if args.script else _echo


def _echo(request: Request) -> Reply:
    return Reply(f"You said: {request.prompt}", reasoning="No script is loaded, so I echo.", pace=_PACE)


async def _serve(script: Script, args: argparse.Namespace) -> None:
    async with open_simulator(
        script,
        port=args.port,
        key=args.key,
        models=[args.model] if args.model else MODELS,
        slots=args.slots,
        context_window=args.context_window,
        keep_requests=False,
    ) as simulator:
        exports = "\n".join(f"export {name}={value}" for name, value in simulator.env.items())
        print(json.dumps({"url": simulator.url, "key": simulator.key}) if args.json else exports, flush=True)
        await trio.sleep_forever()
