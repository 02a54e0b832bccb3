"""Hands a text to the user's own editor."""

import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from inspector import files
from inspector.config import Config
from inspector.errors import Refused
from inspector.text import sanitise_for_terminal


def edit_outside(app: App[Any], text: str, config: Config) -> str:
    """Blocks, with the app suspended, until the editor exits."""
    command = config.env.get("VISUAL") or config.env.get("EDITOR")
    if not command:
        raise Refused("Set $EDITOR to use your own editor; e edits here.")
    with tempfile.TemporaryDirectory(prefix="inspector-") as folder:
        path = Path(folder, "summary.md")
        path.write_text(sanitise_for_terminal(text), encoding="utf-8")
        try:
            with app.suspend():
                failure = _run(command, path)
        except SuspendNotSupported:
            failure = "this terminal cannot be handed over"
        if failure:
            raise Refused(f"The summary is unchanged: {failure}.")
        return files.read_text(path)


def _run(command: str, path: Path) -> str:
    """Returns what went wrong: an exception would leave the app suspended."""
    # Ctrl-C reaches both processes, and is the editor's. It would inherit SIG_IGN, but not a handler.
    ours = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        code = subprocess.run([*shlex.split(command, posix=os.name != "nt"), str(path)], check=False).returncode
    except (OSError, ValueError) as error:
        return f"{command} did not start ({error})"
    finally:
        signal.signal(signal.SIGINT, ours)
    if code < 0:
        return f"{command} was stopped"
    return f"{command} exited with {code}" if code else ""
