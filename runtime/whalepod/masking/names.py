"""Secrets that only a name gives away, and the plain values that are none under any name."""

import re
from collections.abc import Iterator

_SECRET_WORD = r"secret|passw(?:or)?d|passphrase|credential|token(?!iz)|(?:api|access|private|signing)_?key"
_SECRET_PARTS = {"pass", "pwd", "pw", "auth", "pat"}
_WEAK_PARTS = {"key", "keys", "salt", "pepper", "dsn", "webhook", "cookie"}
"""Most keys are those of a map, so under such a name only a random value counts."""
_ANY_OF_THEM = "|".join(sorted({_SECRET_WORD, "token", *_SECRET_PARTS, *_WEAK_PARTS}))
"""Most names have none, and need not be split."""
_ABOUT_A_SECRET = frozenset(
    "file path dir directory url uri endpoint host port domain id ids name names arn type kind class method "  # noqa: SIM905
    "provider backend algorithm header field label prefix format pattern regex length size count limit ttl "
    "timeout expiry lifetime version region user username email sock socket command helper store mode".split()
)
"""A name that ends in one of these, as `TOKEN_URL` does, says something of a secret and holds none."""
_STAND_INS = frozenset(
    "password passwd pass pwd pw secret token key apikey auth user username name your my the some here "  # noqa: SIM905
    "changeme change me example sample dummy fake placeholder redacted test testing todo none null nil true "
    "false yes no default required optional foo bar baz tiger root admin guest postgres mysql localhost dev "
    "development production local mypassword yourpassword mypass port string api access".split()
)

_DOUBLE, _SINGLE, _BARE = r'(?:[^"\\\n]|\\.)', r"[^'\n]", r"""[^\s"'`<]"""
"""One character of a value, by how that is quoted."""
_WHOLE_VALUE = {"double": f"{_DOUBLE}++", "single": f"{_SINGLE}++", "bare": f"{_BARE}++"}
# It takes only the start of a long value, since most are no secret and are then searched again.
_ASSIGNMENT = (
    r"""(?x)
    (?<![\w.-]) (?P<name>[\w.-]{2,100}+) ["'\]]{0,2} [ \t]*+
    (?: :[ ]?[\w&|\[\] ]{1,30}[ ]= | :=|=>|=(?!=)|:(?![:/]) | (?<=['"]), | >(?=[^<\s]{1,500}</) ) [ \t]*+
    """
    rf"""
    (?: [bru]?"(?P<double>{_DOUBLE}{{1,4000}}+)(?:"|(?={_DOUBLE}))
      | [bru]?'(?P<single>{_SINGLE}{{1,4000}}+)(?:'|(?={_SINGLE}))
      | (?P<bare>{_BARE}{{1,4000}}+) )
    """
)


def assigned_secrets(text: str, *, in_code: bool) -> Iterator[tuple[str, int, int]]:
    """Each secret-like name, and where its value lies. `in_code`, a bare value may be an expression."""
    pattern, at = re.compile(_ASSIGNMENT), 0
    while found := pattern.search(text, at):
        group = found.lastgroup or "bare"
        name, start, separators = found["name"], found.start(group), ",;" if group == "bare" else ""
        value = found[group].rstrip(separators)
        if holds_secret(name, value) and not (in_code and _is_code(found, value)):
            whole = re.compile(_WHOLE_VALUE[group]).match(text, start) or found
            yield name, start, start + len(text[start : whole.end()].rstrip(separators))
            at = max(found.end(), whole.end())
        else:
            # The value may hold assignments of its own, as a connection string does.
            at = found.end("name")


def holds_secret(name: str, value: str) -> bool:
    if not re.search(_ANY_OF_THEM, name.lower()):
        return False
    parts = [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not parts or parts[-1] in _ABOUT_A_SECRET or {"public", "publishable"}.intersection(parts):
        return False
    named = re.search(_SECRET_WORD, "_".join(parts)) or not _SECRET_PARTS.isdisjoint(parts)
    if not (named or (not _WEAK_PARTS.isdisjoint(parts) and looks_random(value))):
        return False
    is_path = re.match(r"(?:~|\.{0,2})/[\w. -]+(?:/[\w. -]*)*\Z|[A-Za-z]:\\", value) and not (
        looks_random(value) and "." not in value and re.search("[A-Z].*[A-Z].*[A-Z].*[A-Z]", value[:60])
    )
    return not (is_path or is_placeholder(value) or (value.isdigit() and len(value) < 8))


def is_placeholder(value: str) -> bool:
    """Whether it stands for a secret, as `${TOKEN}`, `<password>` and `your-key-here` do, or is a default."""
    template = r"\A(?:\$[A-Za-z_]+|%\w+%|<.*>|\[.*\])\Z|\$[({]|\{\w*\}|\{\{|%\(|\.\.\."
    if len(value) < 4 or re.search(template, value):
        return True
    words = re.split(r"[ _.*-]+", value.lower())
    if not all(word.isalpha() for word in words if word):
        return False
    return words[0] in ("your", "insert", "replace", "enter") or all(
        word in _STAND_INS or not word.strip("x") for word in words
    )


def is_plain(value: str) -> bool:
    """Whether it could well turn up in a text that has nothing to do with the secret."""
    one_word = value.isalpha() and value in (value.lower(), value.upper(), value.title())
    return len(value) < (14 if one_word else 12 if value.isdigit() else 8)


def looks_random(value: str) -> bool:
    """Whether it has a long stretch of letters and digits, mixed as no word or number has them."""
    return any(
        len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", stretch)) >= 3
        for stretch in re.findall(r"[A-Za-z0-9+/-]{12,}", value[:200])
    )


def _is_code(assignment: re.Match[str], value: str) -> bool:
    """Source code assigns much to such names that is no secret: variables, calls, labels and other names."""
    name, text = assignment["name"], assignment.string
    bare = assignment.lastgroup == "bare"
    if bare and re.search(r"[()\[\]{}]|\A[$*&!@:-]|\A[A-Za-z_]+[?!]?\.[A-Za-z_]", value):
        return True
    if looks_random(value):
        return False
    # What is not random must be plainly named, and plainly a literal.
    sign = text[assignment.end("name") : assignment.start(assignment.lastgroup or 0)]
    named = re.search(r"(?i:secret(?:_?key)?|pass(?:w(?:or)?d|phrase)?|pwd|api_?key)\Z|TOKEN\Z", name)
    if not named or (named[0] == "TOKEN" and value.isalpha()) or "," in sign:
        return True
    if not re.fullmatch(r"(?![A-Z_]+\Z|[_<\\])\S{6,}", value):
        return True
    letters, name_letters = (re.sub(r"\W|_", "", each).lower() for each in (value, name))
    if letters in name_letters or (value.isalpha() and name_letters in letters and not value.islower()):
        return True
    ends_line = assignment.end() == len(text) or text.startswith(("\n", "\r\n"), assignment.end())
    as_in_a_shell = name.isupper() and sign in ("=", ": ")
    return bare and not (ends_line and (as_in_a_shell or re.search(r"[A-Za-z]\d|\w-\w", value)))
