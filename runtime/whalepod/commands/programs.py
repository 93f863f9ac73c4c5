"""What a command's words say of the program that does its work."""

import re
from collections.abc import Sequence
from itertools import pairwise

_DETACHERS = {"nohup", "setsid", "start-process", "disown"}
_SHELLS = {"ash", "bash", "cmd", "csh", "dash", "fish", "ksh", "powershell", "pwsh", "sh", "tcsh", "zsh"}
_INTERPRETERS = re.compile(
    r"(pythonw?|py|pypy|ipython|node|nodejs|deno|bun|tsx|ts-node|ruby|perl|php|lua|luajit|julia|r|rscript"
    r"|java|tclsh|osascript|[gmn]?awk|g?sed)[\d.]*t?"
)
_WRAPPERS = {
    *("builtin", "busybox", "command", "coproc", "doas", "env", "exec", "ionice", "nice", "stdbuf", "sudo"),
    *("time", "timeout", "watch", "xargs", "bunx", "npx", "pnpx", "uvx", "xvfb-run"),
}
_WRAPPING_SUBCOMMANDS = {
    *("bundle exec", "npm exec", "npm x", "pnpm dlx", "pnpm exec", "yarn dlx", "yarn exec", "bun x"),
    *("conda run", "hatch run", "pdm run", "pipenv run", "pipx run", "poetry run", "uv run", "deno run"),
}
_OPTIONS_WITH_A_VALUE = {"-u", "-g", "-s", "-C"}
_NEVER_BY_WORDS = {
    *("rm", "del", "remove-item"),
    # Any later word may be a command.
    *(".", "source", "eval", "trap", "su", "ssh", "chroot", "flock", "parallel", "script", "strace", "wsl"),
    # These set variables, or change what a name means to the commands that follow.
    *("alias", "enable", "getopts", "hash", "let", "mapfile", "read", "readarray", "set", "shopt", "wait"),
    *("declare", "export", "local", "readonly", "typeset", "unset", "compgen", "fc", "jobs"),
}
_OPTIONS_THAT_RUN_OR_SET = {"find": "-exec|-ok|-delete|-fprint|-fls", "printf": "-v", "test": "-v"}
_WITHOUT_SUBCOMMANDS = {"cat", "echo", "grep", "head", "ls", "printf", "pytest", "rg", "tail", "wc", "which"}
_WITH_SUBCOMMANDS = {"cargo", "docker", "gh", "git", "go", "kubectl", "npm", "pip", "pnpm", "uv", "yarn"}
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*")


def unwrapped(words: Sequence[str]) -> Sequence[str]:
    """The words from the program that does the work, past `env A=1`, `sudo -u me` and the like."""
    previous = ""
    for index, word in enumerate(words):
        name = name_of(word)
        if previous == "command" and word in ("-v", "-V"):
            break
        is_prefix = name in _WRAPPERS or re.match(r"\w+=", word)
        is_option = index > 0 and (word.startswith("-") or word[:1].isdigit())
        is_value = previous in _OPTIONS_WITH_A_VALUE and name not in _DETACHERS | _SHELLS
        if not (is_prefix or is_option or is_value):
            return words[index:]
        previous = word
    return [""]


def detacher(words: Sequence[str]) -> str | None:
    program = unwrapped(words)[0]
    return program if name_of(program) in _DETACHERS else None


def inline_script(words: Sequence[str]) -> str:
    """What `eval` or `bash -c` is given."""
    program, *arguments = unwrapped(words)
    if program == "eval":
        return " ".join(arguments)
    if name_of(program) in _SHELLS:
        for option, script in pairwise(arguments):
            if re.fullmatch(r"-[a-z]*c|-[Cc]ommand", option):
                return script
    return ""


def runs_its_input(words: Sequence[str]) -> bool:
    """Whether it is a shell or an interpreter that is given no script."""
    program, *arguments = unwrapped(words)
    return _runs_code(name_of(program)) and all(
        each.startswith("-") for each in arguments[:1] + arguments[-1:]
    )


def fewest_leading_words(words: Sequence[str]) -> int | None:
    """How many words it takes to name the work, and not just what runs it. None if no number would do."""
    start = 0
    while start < len(words):
        name, rest = name_of(words[start]), words[start + 1 :]
        options = _OPTIONS_THAT_RUN_OR_SET.get(name)
        if name in _NEVER_BY_WORDS or not re.fullmatch(r"[^-=\s][^=]*", words[start]):
            return None
        if options and any(re.match(f"{options}|[$]", word) for word in rest):
            return None
        if rest and f"{name} {rest[0]}" in _WRAPPING_SUBCOMMANDS:
            start += 2
        elif name in _WRAPPERS:
            start += 2 if name == "timeout" else 1
        elif _runs_code(name):
            script = rest[1:] if name.startswith("py") and rest and rest[0] == "-m" else rest
            is_named = script and re.fullmatch(r"(?!eval$|exec$|/[a-zA-Z]$|/dev/)[\w./][\w./:-]*", script[0])
            return len(words) - len(script) + 1 if is_named else None
        elif any(each.startswith(f"{name} ") for each in _WRAPPING_SUBCOMMANDS):
            # Alone, `uv` would cover `uv run` and whatever follows.
            return start + 2 if rest and _SUBCOMMAND.fullmatch(rest[0]) else None
        else:
            return start + 1
    return None


def usual_leading_words(words: Sequence[str], fewest: int) -> int | None:
    """How many of them a person would call the command: `tail`, `git status`, `npm run build`."""
    count, last = fewest, name_of(words[fewest - 1])
    is_program = len(unwrapped(words[:fewest])) == 1 or last in _WITH_SUBCOMMANDS
    takes_more = (is_program and last not in _WITHOUT_SUBCOMMANDS) or last in ("run", "compose")
    if last == "cd":
        return len(words)
    while takes_more and count < len(words) and _SUBCOMMAND.fullmatch(words[count]):
        takes_more = words[count] in ("run", "compose") or (last == "gh" and count == fewest)
        count += 1
    return None if count == fewest and last in _WITH_SUBCOMMANDS else count


def _runs_code(name: str) -> bool:
    return name in _SHELLS or bool(_INTERPRETERS.fullmatch(name))


def name_of(word: str) -> str:
    return re.sub(r"\.(exe|cmd)$", "", re.split(r"[/\\]", word)[-1].lower())
