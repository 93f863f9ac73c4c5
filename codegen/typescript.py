"""Generates the TypeScript types of the wire protocol: `python -m codegen.typescript [--check]`."""

import argparse
import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from whalepod_protocol import editor, events, fold, history, lifecycle, replies, requests, settings, timeline
from whalepod_protocol.codec import camel_case, is_optional
from whalepod_protocol.diffs import WithDiff

TARGET = Path(__file__).parents[1] / "bridge" / "webview" / "src" / "protocol.generated.ts"

_HEADER = "// Generated from whalepod_protocol by `python -m codegen.typescript`. Do not edit."
_CONSTANTS = {
    "PROTOCOL_VERSION": requests.PROTOCOL_VERSION,
    "MAX_CONCURRENT": settings.MAX_CONCURRENT,
    "LIVE_OUTPUT_LENGTH": fold.LIVE_OUTPUT_LENGTH,
}
_ALIASES: dict[str, Any] = {
    "ClientMessage": requests.ClientMessage,
    "Answer": replies.Answer,
    "RuntimeEvent": events.Event,
    "FromEditor": editor.FromEditor,
    "ToEditor": editor.ToEditor,
    "TimelineEvent": timeline.TimelineEvent,
    "ToolStatus": lifecycle.ToolStatus,
    "GenerationStatus": lifecycle.GenerationStatus,
    "FailureCode": history.FailureCode,
    "Phase": events.Phase,
    "Mode": settings.Mode,
    "Effort": settings.Effort,
}
_PRIMITIVES: dict[Any, str] = {
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    Any: "unknown",
}


class Writer:
    def __init__(self) -> None:
        self.shapes: list[type] = []
        """Each class met so far. It grows while interfaces are written."""

    def refer(self, hint: Any) -> str:
        return next((name for name, alias in _ALIASES.items() if alias == hint), None) or self.spell(hint)

    def spell(self, hint: Any) -> str:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Literal:
            return " | ".join(map(json.dumps, arguments))
        if origin in (Union, UnionType):
            return " | ".join(map(self.refer, arguments))
        if origin in (list, tuple):
            item = self.refer(arguments[0])
            return f"({item})[]" if "|" in item else f"{item}[]"
        if origin is dict:
            return f"Record<string, {self.refer(arguments[1])}>"
        if not attrs.has(hint):
            return _PRIMITIVES[hint]
        if hint not in self.shapes:
            self.shapes.append(hint)
        return hint.__name__

    def interface(self, shape: Any) -> Iterator[str]:
        yield f"export interface {shape.__name__} {{"
        if isinstance(tag := getattr(shape, "type", None), str):
            yield f'  type: "{tag}";'
        for field in attrs.fields(attrs.resolve_types(shape)):
            name, spelt = camel_case(field.name), self.refer(field.type)
            has_default = field.default is not attrs.NOTHING
            if is_optional(field) or (has_default and issubclass(shape, requests.Request)):
                yield f"  {name}?: {spelt.removesuffix(' | null')};"
            else:
                yield f"  {name}: {spelt};"
        if issubclass(shape, WithDiff):
            yield "  diff?: string;"
        yield "}"


def _answers() -> Iterator[str]:
    by_tag = {reply.type: reply.__name__ for reply in get_args(replies.Answer)}
    yield "/** What each request is answered with, unless it is refused. */"
    yield "export interface AnswerTo {"
    for request in get_args(requests.ClientMessage):
        named = [by_tag[word] for word in re.findall(r"`(\w+)`", request.__doc__) if word in by_tag]
        yield f"  {request.type}: {named[0] if named else 'Answer'};"
    yield "}"


def generate() -> str:
    writer = Writer()
    blocks = [_HEADER, "\n".join(f"export const {name} = {value};" for name, value in _CONSTANTS.items())]
    for name, alias in _ALIASES.items():
        members = "".join(f"\n  | {member}" for member in writer.spell(alias).split(" | "))
        blocks.append(f"export type {name} ={members};")
    blocks += ["export type ServerMessage = Answer | RuntimeEvent;", "\n".join(_answers())]
    blocks += ["\n".join(writer.interface(shape)) for shape in writer.shapes]
    return "\n\n".join(blocks) + "\n"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m codegen.typescript")
    parser.add_argument("file", nargs="?", type=Path, default=TARGET)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the file is stale")
    args = parser.parse_args(argv)
    if not args.check:
        args.file.write_text(generate(), encoding="utf-8", newline="\n")
    elif not args.file.exists() or args.file.read_text(encoding="utf-8") != generate():
        print(f"{args.file} is stale. Run: {parser.prog}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
