"""What a shell command does, as far as its words tell."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from inspector.summary.facts.names import base_name, is_file_name

_STEP_END = re.compile(r"&&|\|\||[;\n]")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_PREFIX = re.compile(r"(?:\w+=\S*|sudo|time|env|timeout|\d+[smh]?|do|then|else)$")
_WORD = re.compile(r"[A-Za-z][\w:-]*$")
_SCENERY = {"cd", "echo", "export", "source", ".", "set", "sleep", "true", "printf", "pushd", "popd", "for", "done"}
_LOOKING = {
    *("cat", "ls", "head", "tail", "grep", "rg", "find", "fd", "wc", "pwd", "which", "tree", "stat", "file", "nl"),
    *("diff", "sed", "awk", "jq", "sort", "uniq", "cut", "du", "ps", "test", "[", "date", "xxd", "type", "less"),
    *("Get-Content", "Get-ChildItem", "Select-String"),
    *(f"git {verb}" for verb in ("status", "diff", "log", "show", "blame", "branch", "grep", "ls-files", "ls-tree")),
}
_CHORES = {"git", "rm", "mv", "cp", "mkdir", "touch", "chmod", "kill", "pkill"}
_CHECK = re.compile(r"test|lint|build|check|spec\b|compile|\b(?:make|tsc|mypy|vet|clippy|ruff|jest|tox|mvn|gradlew?)\b")
_REDIRECTED = re.compile(r"""(?:(?<![=>-])>>?|\btee(?: -a)? ) ?["']?([^\s"'<>|;&()]{1,400})""")
_IN_PLACE = re.compile(r"\b(?:sed|perl)(?: -\w{1,8}){0,4} (?:-[a-zA-Z]{0,4}i|--in-place)")
_SWEEPING = re.compile(
    r"\bgit (?:-C \S{1,400} )?(?:checkout(?! -[bB])|switch(?! -[cC])|reset --(?:hard|merge|keep)|stash(?! list| show)"
    r"|pull|merge(?!-)|rebase|apply|restore|cherry-pick|revert|am|clean)\b"
    r"|\bgh pr checkout|\bpatch +[-<]|--fix\b|--write\b"
)
_REWRITER = re.compile(r"fmt|format|fix\b|generate|codegen|\b(?:black|isort|goimports|pre-commit|apply_patch)\b")
_DRY = {"--check", "--dry-run", "--diff", "-l", "-d"}
_MOVING = ("rm", "mv", "cp", "rsync", "git rm", "git mv")
_ARGUMENT = re.compile(r"""[^\s"'<>|;&(),=]+""")


class Step(NamedTuple):
    program: str  # with its subcommands, such as `go test`
    arguments: tuple[str, ...]

    @property
    def checks(self) -> bool:
        """Tests, linters and builds."""
        return self.program.partition(" ")[0] not in _CHORES and bool(_CHECK.search(self.program))


@lru_cache(maxsize=4096)
def steps(command: str) -> tuple[Step, ...]:
    """The first program of each pipeline, up to a here-document."""
    found = []
    for step in _STEP_END.split(_QUOTED.sub("''", command.partition("<<")[0])):
        parts = step.partition("|")[0].strip("() \t").split()
        parts = list(dropwhile(_PREFIX.match, parts))
        if not parts or parts[0] in _SCENERY or parts[0].startswith("#"):
            continue
        name, rest = [parts[0].rpartition("/")[2]], [part for part in parts[1:] if part != "-m"]
        subcommands = 1 if name[0] == "git" else 0 if name[0] in _LOOKING or name[0] in _CHORES else 2
        while rest and len(name) <= subcommands and _WORD.match(rest[0]):
            name.append(rest.pop(0))
        found.append(Step(" ".join(name), tuple(rest)))
    return tuple(found)


@lru_cache(maxsize=4096)
def work_of(command: str) -> tuple[Step, ...]:
    """The steps that do more than look."""
    return tuple(step for step in steps(command) if step.program not in _LOOKING)


@lru_cache(maxsize=4096)
def is_check(command: str) -> bool:
    return any(step.checks for step in work_of(command))


@lru_cache(maxsize=4096)
def is_reusable(command: str) -> bool:
    """A `git reset` or an `rm` that worked once is nothing to suggest again."""
    work = work_of(command)
    return bool(work) and not any(step.program.partition(" ")[0] in _CHORES for step in work)


@lru_cache(maxsize=4096)
def written_by(command: str) -> tuple[str, ...]:
    """The files that the command plainly writes: from a here-document, or edited in place."""
    opening = command.partition("\n")[0]
    paths = _REDIRECTED.findall(opening) if "<<" in opening and ("cat " in opening or "tee " in opening) else []
    if _IN_PLACE.search(opening):
        paths += [path for step in steps(opening) if step.program in ("sed", "perl") for path in step.arguments]
    return tuple(path for path in paths if is_file_name(base_name(path)) and not set(path) & set("*$`{"))


def may_rewrite(command: str, path: str) -> bool:
    """Errs on the side of yes."""
    if _SWEEPING.search(command):
        return True
    work = work_of(command)
    for step in work:
        if _REWRITER.search(step.program) and ("-w" in step.arguments or _DRY.isdisjoint(step.arguments)):
            return True
    name = base_name(path)
    arguments = {base_name(word) for word in _ARGUMENT.findall(command)}
    named = name in arguments or any(fnmatchcase(name, word) for word in arguments if "*" in word and len(word) < 80)
    if _IN_PLACE.search(command):
        return named or "xargs" in arguments or "-exec" in arguments or "$" in command.rpartition("'")[2]
    if any(base_name(target) == name for target in _REDIRECTED.findall(command)):
        return True
    if any(step.program in _MOVING for step in work) and arguments.intersection(re.split(r"[/\\]", path)) - {""}:
        return True
    harmless = all(step.checks or step.program in ("git add", "git commit", "git push") for step in work)
    return named and not harmless


def without_detour(command: str, folder: str) -> str:
    """Without the `cd` to where the session is anyway."""
    for quote in ("", '"', "'"):
        command = command.removeprefix(f"cd {quote}{folder}{quote} && ")
    return command
