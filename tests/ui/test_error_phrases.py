"""The page can say each error that has a cause, with no value that the runtime does not give."""

import ast
import re
from pathlib import Path

from whalepod.storage.settings import _NUMBERS

ROOT = Path(__file__).parents[2]


def test_the_causes_in_python_are_those_that_the_page_translates():
    wordings = (ROOT / "bridge/webview/src/i18n/errors.ts").read_text(encoding="utf-8")
    table = wordings.partition("const KINDS")[0]
    phrases = dict(re.findall(r"^  (\w+): \[(.*?)\],$", table, re.MULTILINE | re.DOTALL))
    given = [(code, {"most"}) for code, _ in _NUMBERS.values()]
    for package in ("actors", "runtime", "bridge/whalepod_bridge"):
        for path in (ROOT / package).rglob("*.py"):
            if not re.search(r"\.coded\(|Cause\(", source := path.read_text(encoding="utf-8")):
                continue
            for node in ast.walk(ast.parse(source)):
                match node:
                    case ast.Call(ast.Attribute(attr="coded"), [ast.Constant(code)], keywords):
                        names = {each.arg for each in keywords}
                        given.append((code, {"server", "status", "said"} if None in names else names))
                    case ast.Call(ast.Name("Cause"), [ast.Constant(code), ast.Dict(keys)]):
                        given.append((code, {key.value for key in keys}))
    assert {code for code, _ in given} == phrases.keys()
    assert [code for code, names in given if not names >= {*re.findall(r"\{(\w+)\}", phrases[code])}] == []
