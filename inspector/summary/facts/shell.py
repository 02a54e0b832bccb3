"""Guesses what a shell command does from its words. Nothing is run, and this is no full parser.

A command is split into *steps* at `&&`, `||`, `;` and line ends. A step that is a pipeline counts as its first program.
A *check* is a step that tests, lints or builds. Results are cached, because a session repeats its commands.
"""

import re
import zlib
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import dropwhile

import msgspec

from inspector.summary.facts.names import base_name, is_file_name
from inspector.transcript.model import PREVIEW_CHARS

INDEXED_COMMAND_CHARS = 2 * PREVIEW_CHARS  # The index keeps only this much of a command.
_STEP_END = re.compile(r"&&|\|\||[;\n]")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")  # A string in single or double quotes.
# A word that may precede the program: `NAME=value`, a wrapper, the duration given to `timeout`, or a shell keyword.
_BEFORE_PROGRAM = re.compile(r"(?:\w+=\S*|sudo|time|env|timeout|\d+[smh]?|do|then|else)$")
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*$")  # A plain word such as `test` or `build:prod`: no option, and no path.
_ARGUMENT = re.compile(r"""[^\s"'<>|;&(),=]+""")  # A word between any punctuation, so also inside an inline script.
_HIDES_STATUS = re.compile(r"[|;\n]|(?<![&>])&(?![&>])")  # A pipe, `||`, a further step, or a job in the background.
_GIT_COMMIT = re.compile(r"\bgit (?:-\S+ \S+ )*commit\b")
_PATH_SEPARATOR = re.compile(r"[/\\]")

# These only set the scene for other steps, and do not count as steps themselves.
_IGNORED = {"cd", "echo", "export", "source", ".", "set", "sleep", "true", "printf", "pushd", "popd", "for", "done"}
# These only look at things. `sed -i` is recognised separately.
_READ_ONLY = {
    *("cat", "ls", "head", "tail", "grep", "rg", "find", "fd", "wc", "pwd", "which", "tree", "stat", "file", "nl"),
    *("diff", "sed", "awk", "jq", "sort", "uniq", "cut", "du", "ps", "test", "[", "date", "xxd", "type", "less"),
    *("Get-Content", "Get-ChildItem", "Select-String"),
    *(f"git {verb}" for verb in ("status", "diff", "log", "show", "blame", "branch", "grep", "ls-files", "ls-tree")),
}
# These do one-off housekeeping. They are never checks, and never worth suggesting again.
_CHORES = {"git", "rm", "mv", "cp", "mkdir", "touch", "chmod", "kill", "pkill"}
_MOVES_FILES = ("rm", "mv", "cp", "rsync", "git rm", "git mv")
_LEAVES_FILES_ALONE = ("git add", "git commit", "git push")

# The program of a check: it has one of the first words anywhere (`pytest`, `npm run build`), or is a well-known tool.
_CHECK = re.compile(r"test|lint|build|check|spec\b|compile|\b(?:make|tsc|mypy|vet|clippy|ruff|jest|tox|mvn|gradlew?)\b")
# A file that output is sent to. The group is its path.
_REDIRECTION = re.compile(
    r"(?:(?<![=>-])>>?|\btee(?: -a)? )"  # `>`, `>>` or `tee`, but not the arrows `=>` and `->` of inline code.
    r""" ?["']?([^\s"'<>|;&()]{1,400})"""
)
# `sed` or `perl` with `-i`, which may follow other options or end a group of them, as in `perl -pi`.
_IN_PLACE_EDIT = re.compile(r"\b(?:sed|perl)(?: -\w{1,8}){0,4} (?:-[a-zA-Z]{0,4}i|--in-place)")
# A command that may change any file without naming it.
_CHANGES_ANY_FILE = re.compile(
    # Git commands that change the working tree. Making a branch, listing stashes and `merge-base` do not.
    r"\bgit (?:-C \S{1,400} )?(?:checkout(?! -[bB])|switch(?! -[cC])|reset --(?:hard|merge|keep)|stash(?! list| show)"
    r"|pull|merge(?!-)|rebase|apply|restore|cherry-pick|revert|am|clean)\b"
    r"|\bgh pr checkout|\bpatch +[-<]"
    r"|--fix\b|--write\b"  # The options by which linters and formatters rewrite files.
)
# The program of a formatter or a code generator. It may change any file too, unless it has an option for a dry run.
_REWRITER = re.compile(r"fmt|format|fix\b|generate|codegen|\b(?:black|isort|goimports|pre-commit|apply_patch)\b")
_DRY_RUN_OPTIONS = {"--check", "--dry-run", "--diff", "-l", "-d"}
_RUNS_NOTHING = {
    "--version",
    "--help",
    "-h",
    "--collect-only",
    "--co",
    "--list",
    "--listTests",
    "--markers",
    "--fixtures",
}
_CD = re.compile(r"(?:^|[;&(] *)cd +([^\s;&|)]+)")
_HEAD = re.compile(r"\| *head(?: +-n? *(\d+))?")
_GLOB_CHARS = 80  # A word with `*` is tried as a pattern only if it is shorter, which bounds the time of a match.


class Step(msgspec.Struct, frozen=True):
    """Holds one program that a command runs."""

    program: str  # Its name without a folder, and its subcommands: `pytest`, `go test`, `npm run build`.
    arguments: tuple[str, ...]  # A quoted argument stands here as a hash in single quotes.
    is_chore: bool  # It is one-off housekeeping, such as `rm` or any `git` command.
    is_check: bool  # It tests, lints or builds.


@lru_cache(maxsize=4096)
def steps(command: str) -> tuple[Step, ...]:
    """Return the steps of a command, up to its first here-document."""
    unquoted = without_quotations(command)  # A separator inside quotes must not end a step.
    return tuple(filter(None, map(_parse_step, _STEP_END.split(unquoted))))


def makes_commit(command: str) -> bool:
    """Return whether the command has a `git commit` in it."""
    return _GIT_COMMIT.search(command) is not None


def folder_of(command: str) -> str:
    """Return the name of the last folder that the command changes into, or "" if it changes into none."""
    folders = _CD.findall(command.partition("<<")[0])
    return base_name(folders[-1].strip("\"'")).strip(".") if folders else ""


def may_lack_its_end(command: str, output: str) -> bool:
    """Return whether the output went through `head`, and is as long as that allows."""
    head = _HEAD.search(command)
    return head is not None and output.strip().count("\n") + 1 >= int(head[1] or 10)


def without_quotations(command: str) -> str:
    """Return the command up to its first here-document, with a harmless word in place of each quoted string."""
    return _QUOTED.sub(_stand_in_for, command.partition("<<")[0])


def _stand_in_for(quoted: re.Match[str]) -> str:
    """Return one harmless word that differs for different strings, so that `-k "a"` is not taken for `-k "b"`."""
    return f"'{zlib.crc32(quoted[0].encode(errors='replace')):x}'"


def _parse_step(text: str) -> Step | None:
    first_in_pipeline = text.partition("|")[0].strip("() \t")
    words = list(dropwhile(_BEFORE_PROGRAM.match, first_in_pipeline.split()))
    if not words or words[0] in _IGNORED or words[0].startswith("#"):
        return None
    executable = words[0].rpartition("/")[2]
    arguments = [word for word in words[1:] if word != "-m"]  # This makes `pytest` a subcommand of `python -m pytest`.
    subcommands: list[str] = []
    while arguments and len(subcommands) < _most_subcommands(executable) and _SUBCOMMAND.match(arguments[0]):
        subcommands.append(arguments.pop(0))
    program, is_chore = " ".join([executable, *subcommands]), executable in _CHORES
    checks = not is_chore and _CHECK.search(program) is not None and _RUNS_NOTHING.isdisjoint(arguments)
    return Step(program, tuple(arguments), is_chore, checks)


def _most_subcommands(executable: str) -> int:
    if executable == "git":
        return 1
    if executable in _READ_ONLY or executable in _CHORES:
        return 0
    return 2  # This is enough for `npm run build`.


@lru_cache(maxsize=4096)
def working_steps(command: str) -> tuple[Step, ...]:
    """Return the steps that do more than look at things."""
    return tuple(step for step in steps(command) if step.program not in _READ_ONLY)


@lru_cache(maxsize=4096)
def is_check(command: str) -> bool:
    """Return whether any step of the command tests, lints or builds."""
    return any(step.is_check for step in working_steps(command))


@lru_cache(maxsize=4096)
def hides_exit_status(command: str) -> bool:
    """Return whether a step may fail while the command succeeds, as in `pytest | tail`. In doubt, the answer is yes."""
    if len(command) >= INDEXED_COMMAND_CHARS:  # The rest of it is not known.
        return True
    unquoted = without_quotations(command).replace("\\\n", " ").strip().rstrip(";")
    if "pipefail" in unquoted:
        unquoted = re.sub(r"(?<!\|)\|(?!\|)", " ", unquoted.partition("pipefail")[2].lstrip("; &\n"))
    return _HIDES_STATUS.search(unquoted) is not None


@lru_cache(maxsize=4096)
def is_reusable(command: str) -> bool:
    """Return whether the command is worth suggesting again. An `ls` is not, nor is a `git reset` that worked once."""
    work = working_steps(command)
    return bool(work) and not any(step.is_chore for step in work)


@lru_cache(maxsize=4096)
def files_written_by(command: str) -> tuple[str, ...]:
    """Return the files that the command's first line plainly writes, from a here-document or by editing in place."""
    first_line = command.partition("\n")[0]
    paths = []
    if "<<" in first_line and ("cat " in first_line or "tee " in first_line):
        paths += _REDIRECTION.findall(first_line)
    if _IN_PLACE_EDIT.search(first_line):
        for step in steps(first_line):
            if step.program in ("sed", "perl"):
                paths += step.arguments
    return tuple(path for path in paths if is_file_name(base_name(path)) and not _is_expanded_by_shell(path))


def _is_expanded_by_shell(word: str) -> bool:
    return any(character in word for character in "*$`{")


def may_rewrite(command: str, path: str) -> bool:
    """Return whether the command may have changed the file. In doubt, the answer is yes."""
    work = working_steps(command)
    if _CHANGES_ANY_FILE.search(command) or any(_rewrites_files(step) for step in work):
        return True

    file_name = base_name(path)
    words = {base_name(word) for word in _ARGUMENT.findall(command)}
    patterns = [word for word in words if "*" in word and len(word) < _GLOB_CHARS]
    names_file = file_name in words or any(fnmatchcase(file_name, pattern) for pattern in patterns)
    if _IN_PLACE_EDIT.search(command):
        # Its files may also come from another program, or from a variable that follows the quoted script.
        after_script = command.rpartition("'")[2]
        return names_file or "xargs" in words or "-exec" in words or "$" in after_script
    if any(base_name(target) == file_name for target in _REDIRECTION.findall(command)):
        return True
    if any(step.program in _MOVES_FILES for step in work):
        names_file_or_its_folder = any(part in words for part in _PATH_SEPARATOR.split(path) if part)
        if names_file_or_its_folder:
            return True
    is_harmless = all(step.is_check or step.program in _LEAVES_FILES_ALONE for step in work)
    return names_file and not is_harmless


def _rewrites_files(step: Step) -> bool:
    if not _REWRITER.search(step.program):
        return False
    return "-w" in step.arguments or _DRY_RUN_OPTIONS.isdisjoint(step.arguments)  # `gofmt -l -w` does write.


def without_leading_cd(command: str, folder: str) -> str:
    """Return the command without an opening `cd FOLDER && `, whether or not the folder is quoted."""
    for quote in ("", '"', "'"):
        command = command.removeprefix(f"cd {quote}{folder}{quote} && ")
    return command
