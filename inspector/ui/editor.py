"""Lets the user edit a summary in their own editor, which $VISUAL or $EDITOR names."""

import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from inspector.config import Config
from inspector.errors import Refused
from inspector.text import sanitise_for_terminal


def edit_outside(app: App[Any], text: str, config: Config) -> str:
    """Return the text as the user saved it. This blocks, with the app suspended, until the editor exits.

    Raises `Refused` if no editor is set, if it fails, or if what it saved is not UTF-8.
    """
    command = config.env.get("VISUAL") or config.env.get("EDITOR")
    if not command:
        raise Refused("Set $EDITOR to use your own editor; e edits here.")
    with tempfile.TemporaryDirectory(prefix="inspector-") as folder:
        path = Path(folder, "summary.md")
        path.write_text(sanitise_for_terminal(text), encoding="utf-8")
        try:
            with app.suspend():
                failure = _run_editor(command, path)
        except SuspendNotSupported:
            failure = "this terminal cannot be handed over"
        if failure:
            raise Refused(f"The summary is unchanged: {failure}.")
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise Refused("The summary is unchanged: the editor did not save it as UTF-8.") from None


def _run_editor(command: str, path: Path) -> str:
    """Run the editor, and return what went wrong or "". An exception would leave the app suspended."""
    # Ctrl-C reaches both processes, but is meant for the editor. That would inherit SIG_IGN, but not an idle handler.
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        code = subprocess.run([*_words_of(command), str(path)], check=False).returncode
    except (OSError, ValueError) as error:
        return f"{command} did not start ({error})"
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    if code < 0:
        return f"{command} was stopped"
    return f"{command} exited with {code}" if code else ""


def _words_of(command: str) -> list[str]:
    """Return the editor's program and its arguments. Raises `ValueError` if a quote is not closed."""
    if program := shutil.which(command):  # A path alone may have spaces and no quotes.
        return [program]
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape = ""  # There a backslash separates folders.
    program, *arguments = words
    # Windows itself looks only for NAME.exe, but VS Code's `code` is code.cmd.
    return [shutil.which(program) or program, *arguments]
