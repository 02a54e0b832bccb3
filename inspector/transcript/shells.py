"""Writes commands for the user to paste, in the syntax of their shell.

Windows has three in common use, and no one line suits them all: PowerShell, cmd.exe, and Git Bash, a POSIX shell.
"""

import re
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from inspector.text import sanitise_for_terminal

_PLAIN_WORD = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class Shell:
    """The syntax of one kind of shell."""

    unsafe: str  # a regular expression for what this shell would act on even between quotes
    quote: Callable[[str], str]
    change_folder: str  # the command, with {} for the quoted folder
    and_then: str  # joins two commands, so that the second runs only if the first succeeds

    def can_quote(self, word: str) -> bool:
        """Return whether the word can be pasted into this shell as it is, between quotes."""
        return self._made_safe(word) == word

    def command_line(self, steps: Sequence[Sequence[str]], folder: str = "") -> str:
        """Return one line that runs the steps, which are lists of words, in `folder`. It stops at the first failure.

        A character that cannot be quoted becomes U+FFFD. The folder is left out if it has one, or is not absolute.
        """
        commands = [" ".join(self.quote(self._made_safe(word)) for word in words) for words in steps]
        if PurePath(folder).is_absolute() and self.can_quote(folder):
            commands.insert(0, self.change_folder.format(self.quote(folder)))
        line = commands.pop()
        for command in reversed(commands):
            line = self.and_then.format(command, line)
        return line

    def _made_safe(self, word: str) -> str:
        return re.sub(self.unsafe, "\ufffd", sanitise_for_terminal(word))


def _quote_for_powershell(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    doubled_quotes = re.sub("['‘’‚‛]", r"\g<0>\g<0>", word)  # PowerShell takes typographic quotes for plain ones.
    return f"'{doubled_quotes}'"


def _quote_for_cmd(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    # Backslashes before the closing quote are doubled, or the program would take that quote for a part of the word.
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'


# Between single quotes, fish takes a backslash for an escape if a quote or another backslash follows.
POSIX = Shell(r"[\t\n]|\\(?=['\\]|$)", shlex.quote, "cd {}", "{} && {}")
# Windows PowerShell 5 has no &&. Without -LiteralPath, brackets in a folder's name are a wildcard.
POWERSHELL = Shell(r"[\t\n]", _quote_for_powershell, "cd -LiteralPath {}", "{}; if ($?) {{ {} }}")
# cmd.exe expands %NAME% even between quotes. Unlike cd, pushd can go to another drive and to a network folder.
CMD = Shell(r'[\t\n"]|%(?=[A-Za-z_=])', _quote_for_cmd, "pushd {}", "{} && {}")

_WINDOWS_SHELLS = {"powershell": POWERSHELL, "pwsh": POWERSHELL, "cmd": CMD, "bash": POSIX}


def users_shell() -> Shell:
    """Return the shell that started this program. On Windows that is cmd.exe, the system's own, if none is found."""
    return _shell_among_parents() if sys.platform == "win32" else POSIX


def _shell_among_parents() -> Shell:
    import psutil  # It is slow to import, and only Windows needs it here.

    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            program, *arguments = [word.lower() for word in parent.cmdline()] or [""]
            shell = _WINDOWS_SHELLS.get(PurePath(program).stem)
            # `cmd /c` only runs a wrapper script, such as pyenv's. The user's own shell is further up.
            if shell and not (shell is CMD and "/c" in arguments):
                return shell
    return CMD
