"""What a shell command is for, as far as its words tell."""

import re
from functools import lru_cache

_STEP_END = re.compile(r"&&|\|\||[;\n]")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_PREFIX = re.compile(r"(?:\w+=\S*|sudo|time|env|timeout|\d+[smh]?|do|then|else)$")
_WORD = re.compile(r"[A-Za-z][\w:-]*$")
_SCENERY = {
    "cd",
    "echo",
    "export",
    "source",
    ".",
    "set",
    "sleep",
    "true",
    "printf",
    "pushd",
    "popd",
    "for",
    "done",
    "fi",
}
_LOOKING = {
    *(
        "cat",
        "ls",
        "ll",
        "head",
        "tail",
        "grep",
        "rg",
        "find",
        "fd",
        "wc",
        "pwd",
        "which",
        "tree",
        "stat",
        "file",
        "nl",
    ),
    *("diff", "sed", "awk", "jq", "sort", "uniq", "cut", "du", "ps", "test", "[", "date", "xxd", "type", "less"),
    *("Get-Content", "Get-ChildItem", "Select-String"),
    *(f"git {verb}" for verb in ("status", "diff", "log", "show", "blame", "branch", "grep", "ls-files", "ls-tree")),
}
_CHECK = re.compile(r"test|lint|build|check|spec\b|compile|\b(?:make|tsc|mypy|vet|clippy|ruff|jest|tox|mvn|gradlew?)\b")


@lru_cache(maxsize=4096)
def programs(command: str) -> tuple[str, ...]:
    """What each step runs, with its subcommands: `cd x && go test ./... | tail` gives `go test`."""
    found = []
    for step in _STEP_END.split(_QUOTED.sub("''", command.partition("<<")[0])):
        parts = step.partition("|")[0].strip("() \t").split()
        while parts and _PREFIX.match(parts[0]):
            del parts[0]
        if not parts or parts[0] in _SCENERY or parts[0].startswith("#"):
            continue
        name = [parts[0].rpartition("/")[2]]
        if name[0] not in _LOOKING:
            for part in [part for part in parts[1:4] if part != "-m"][: 1 if name[0] == "git" else 2]:
                if not _WORD.match(part):
                    break
                name.append(part)
        found.append(" ".join(name))
    return tuple(found)


def work_of(command: str) -> tuple[str, ...]:
    """The programs that do more than look."""
    return tuple(program for program in programs(command) if program not in _LOOKING)


def is_check(command: str) -> bool:
    """Tests, linters and builds: a failure stands until they pass."""
    return any(_CHECK.search(program) for program in work_of(command) if not program.startswith("git "))


def without_detour(command: str, folder: str) -> str:
    """Without the `cd` to where the session is anyway."""
    for quote in ("", '"', "'"):
        command = command.removeprefix(f"cd {quote}{folder}{quote} && ")
    return command
