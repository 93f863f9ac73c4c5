"""Secrets that their shape gives away: tokens, private keys, and passwords in URLs and headers.

Most token formats are facts from the rule set of gitleaks (https://github.com/gitleaks/gitleaks, MIT). A
pattern is compiled only once its literal start has been seen, and every repeat in it is bounded or final.
"""

import re
from collections.abc import Iterator
from functools import cache

from ..text.cutting import LONGEST_SECRET
from .names import is_placeholder, looks_random

Span = tuple[int, int]

# The starts of a format, and what follows them. Lengths are minimums, since vendors lengthen their tokens.
_FORMATS = {
    "A3-": r"[A-Z0-9]{6}-[A-Z0-9-]{29,}",  # 1Password
    "ops_eyJ": r"[\w+/=-]{100,}",
    "AGE-SECRET-KEY-1": r"[A-Z0-9]{58,}",  # age
    "LTAI": r"[A-Za-z0-9]{20}\b",  # Alibaba Cloud
    "AKCp": r"[A-Za-z0-9]{69}\b",  # Artifactory
    "ATATT3": r"[\w=-]{100,}",  # Atlassian
    "AKIA ASIA": r"[A-Z0-9]{16}\b",  # AWS
    "ABSK": r"[A-Za-z0-9+/]{109,269}={0,2}(?![\w+/])",
    "dapi": r"[a-f0-9]{32}\b",  # Databricks
    "dop_v1_ doo_v1_ dor_v1_": r"[a-f0-9]{64,}",  # DigitalOcean
    "dckr_pat_": r"[\w-]{27,}",  # Docker Hub
    "ghp_ gho_ ghu_ ghs_ ghr_": r"[A-Za-z0-9]{30,}",  # GitHub
    "github_pat_": r"\w{50,}",
    "glpat- gldt- glrt- glptt- glcbt- gloas-": r"[\w-]{20,}(?:\.[\w-]{2,9}){0,2}",  # GitLab
    "AIza": r"[\w-]{35}(?![\w+/-])",  # Google
    "GOCSPX-": r"[\w-]{28,}",
    "glc_ glsa_": r"[\w+/=]{32,}",  # Grafana
    "gsk_": r"[A-Za-z0-9]{48,}",  # Groq
    "HRKU-": r"[\w-]{58,}",  # Heroku
    "hf_": r"[A-Za-z0-9]{34,}",  # Hugging Face
    "eyJ": r"[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{10,}",  # A signed JSON Web Token
    "lin_api_": r"[A-Za-z0-9]{40,}",  # Linear
    "NRAK-": r"[A-Za-z0-9]{27,}",  # New Relic
    "ntn_": r"[A-Za-z0-9]{46,}",  # Notion
    "npm_": r"[A-Za-z0-9]{36,}",  # npm
    "pplx-": r"[A-Za-z0-9]{48,}",  # Perplexity
    "pscale_": r"(?:tkn|oauth|pw)_[\w=.-]{32,}",  # PlanetScale
    "PMAK-": r"[a-f0-9-]{59,}",  # Postman
    "pul-": r"[a-f0-9]{40,}",  # Pulumi
    "pypi-AgE": r"[\w-]{50,}",  # PyPI
    "rubygems_": r"[a-f0-9]{48,}",  # RubyGems
    "SG.": r"[\w-]{22}\.[\w-]{43,}",  # SendGrid
    "sntrys_ sntryu_": r"[\w+/=]{64,}",  # Sentry
    "shpat_ shpca_ shppa_ shpss_": r"[A-Fa-f0-9]{32,}",  # Shopify
    "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-": r"\d[A-Za-z0-9-]{20,}",  # Slack
    "sq0atp-": r"[\w-]{22,}",  # Square
    "sk_live_ sk_test_ rk_live_ rk_test_ whsec_": r"[A-Za-z0-9]{16,}",  # Stripe
    "hvs. hvb.": r"[\w-]{90,}",  # Vault
    # DeepSeek, OpenAI, Anthropic, OpenRouter and the many that copy them.
    "sk-": r"(?:(?:proj|svcacct|admin|ant|or)-[\w-]{32,}|(?=[A-Za-z]{0,60}\d)[A-Za-z0-9]{20,})",
}
_TOKENS = {start.encode(): rest.encode() for starts, rest in _FORMATS.items() for start in starts.split()}

# Secrets that only the text before them gives away: a literal to look for, and a pattern from there on.
_PASSWORD = rb"[^\s/?#\"'`<>()\[\]{}\\|]"
_USER = rb"[\w.%+@~$-]"
_INTRODUCED = {
    b"://": rb"(?:([\w-]{20,500})(?::|:x-oauth-basic)?|%b{0,200}+:(%b{1,500}))@[\w\[$]" % (_USER, _PASSWORD),
    b"assword=": rb"(?<=[?&;].assword=)([\w%.~!*+/-]{6,500})(?![\w%.~!*+/(\[-])",
    b"access_token=": rb"(?<=[?&]access_token=)([\w%.~+/-]{20,})",
    b"earer ": rb"(?<=[Bb]earer )([\w.~+/=-]{20,})",
    b"asic ": rb"(?i:(?<=tion: basic )|(?<=tion\": \"basic ))([A-Za-z0-9+/=]{16,})",
    b"hooks.slack.com/": rb"\w{1,20}/([A-Za-z0-9/]{43,})",
    b"AccountKey=": rb"([A-Za-z0-9+/]{86}==)",
}
_AWS_SECRET = rb"(?i)secret_?access_?key[\"' \t=:\\]{1,10}([A-Za-z0-9+/]{40})(?![\w+/])"

_KEY_HEADER = rb"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
# Between two lines of a key there may be quotes, an escaped line end, or a file's name and a line number.
_KEY_LINE = rb"(?s)(?:(?!-----END).){0,200}?(?<!\\)(?:\\[rn])?([A-Za-z0-9+/=]{60,})"
_KEY_END = (
    rb"(?s)(?:(?!-----END).){0,200}?(?<!\\)(?:\\n|[\s\"':+-])([A-Za-z0-9+/=]{4,})"
    rb"(?:\\[rn]|\W)[^A-Za-z\n]{0,20}\n?.{0,100}?-----END"
)

# For a stream: the ends of a line that may be inside one of those.
_OPEN_END = (
    rb"(?i)(?:://(?![^/]*/)|[?&;](?:password|access_token)=|bearer |tion[\": ]{2,4}basic "
    rb"|hooks\.slack\.com/|AccountKey=|secret_?access_?key[\"' \t=:\\]{1,10})(\S*+)\Z"
)

_WORD_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
_SHAPE = bytes(ord("w" if byte in _WORD_BYTES else " ") for byte in range(256))
_LONG_WORD = re.compile(b"w" * 18 + b"w*")


def secrets_in(data: bytes) -> Iterator[Span]:
    """In no order, and they may overlap."""
    # Every token holds a long word. Those are few, so it is cheap to look for each start among them.
    words = b" ".join(
        {data[word.start() : word.end()] for word in _LONG_WORD.finditer(data.translate(_SHAPE))}
    )
    if words:
        for start in [start for start in _TOKENS if start in words]:
            # It starts a word, or follows an escape such as \n or %3D.
            boundary = rb"(?:(?<![A-Za-z0-9]%b)|(?<=\\[nrt]%b)|(?<=%%..%b))" % ((re.escape(start),) * 3)
            for token in re.finditer(re.escape(start) + boundary + _TOKENS[start], data):
                if not re.search(rb"(?i:x{12})|EXAMPLE$", token[0]):
                    yield token.span()
    if b"ccess_" in data or b"CCESS_" in data or b"ccessKey" in data:
        yield from (each.span(1) for each in re.finditer(_AWS_SECRET, data) if b"EXAMPLE" not in each[1])
    for literal, rest in _INTRODUCED.items():
        if literal in data:
            for found in re.finditer(re.escape(literal) + rest, data):
                if _is_credential(literal, found):
                    yield found.span(found.lastindex or 0)
    for lines in _private_keys(data):
        yield from lines[1:]


def _is_credential(literal: bytes, found: re.Match[bytes]) -> bool:
    value = found[found.lastindex or 0].decode(errors="replace")
    if literal == b"://" and found.lastindex == 2:
        return not is_placeholder(value) and not found[0].startswith(b"://%b:" % found[2])
    # After a `;` or `&`, a mere name may be code.
    in_query = literal == b"assword=" and (
        found.string[found.start() - 2] == ord("?") or not re.fullmatch(r"[A-Za-z_.]+", value)
    )
    return (in_query or looks_random(value)) and not is_placeholder(value)


def _private_keys(data: bytes) -> Iterator[list[Span]]:
    """For each, its header and then its lines, which are masked one by one so that line numbers hold."""
    if b"PRIVATE KEY" not in data:
        return
    header, line, end = map(re.compile, (_KEY_HEADER, _KEY_LINE, _KEY_END))
    at = 0
    while found := header.search(data, at):
        spans = [found.span()]
        while found := line.match(data, spans[-1][1]):
            spans.append(found.span(1))
        if len(spans) > 1 and (found := end.match(data, spans[-1][1])):
            spans.append(found.span(1))
        at = spans[-1][1]
        yield spans


def unfinished(data: bytes) -> int:
    """Where `data` ends in what more bytes could make a secret, or else its length."""
    offset = max(len(data) - LONGEST_SECRET, 0)
    tail = data[offset:]
    starts = [len(tail)]
    for header, *lines in _private_keys(tail):
        rest = tail[(lines or [header])[-1][1] :]
        if len(rest) < 300 and b"-----END" not in rest:
            starts.append(header[1])
    if (line := tail.rfind(b"\n") + 1) < len(tail):
        word = len(tail.rstrip(_WORD_BYTES + b"+/=~"))
        starts += [at for start in _TOKENS if (at := tail.find(start, word)) >= 0]
        if found := re.compile(_OPEN_END).search(tail, max(line, len(tail) - 1000)):
            starts.append(found.start(1))
        starts += [at for at in range(max(line, len(tail) - 30), len(tail)) if _may_begin(tail, at)]
    return offset + min(starts)


def _may_begin(data: bytes, at: int) -> bool:
    return data[at:] in _beginnings() and not re.search(
        rb"(?<!\\)(?<!%.)[A-Za-z0-9]\Z", data[max(at - 3, 0) : at]
    )


@cache
def _beginnings() -> frozenset[bytes]:
    return frozenset(start[:length] for start in _TOKENS for length in range(1, len(start)))
