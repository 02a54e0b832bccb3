"""Adds the plugin to Claude Code, checks it and removes it.

The client loads a plugin from a folder under `skills/` in its own folder, with no entry in any settings file. The
folder appears and goes in one step, so the client never finds half of it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from inspector import files
from inspector.config import Config
from inspector.errors import Refused
from inspector.live import protocol
from inspector.transcript import live_files
from inspector.transcript.formats.claude import home
from inspector.transcript.formats.client_files import read_settings

_BRIDGE = Path(__file__).parents[1] / "plugin" / "mod" / "bridge.js"
_MANIFEST, _SETTINGS = ".claude-plugin/plugin.json", "hooks/settings.js"
_AUTHOR = {"name": "transcript-inspector"}  # This marks the folder as ours.
_SETTINGS_OPENING = "// Written by `inspector install`.\nexport const settings = "
_STAGING_PREFIX = ".inspector-plugin-"
_PATIENCE_SECONDS = 15  # How long the plugin waits for Python.


class PluginState(msgspec.Struct, frozen=True, kw_only=True):
    """Whether the plugin can work."""

    folder: Path
    present: bool
    current: bool  # It is what this release, from this Python, would install.
    reachable: bool  # The program that it runs answers.
    problems: list[str]  # sentences; none if all is well


def folder_of(config: Config) -> Path:
    """Return the plugin's folder, which need not exist."""
    return home.config_folder(config).absolute() / "skills" / "inspector"


def install(config: Config) -> bool:
    """Add the plugin or bring it up to date, and return whether anything changed. Raises `Refused`."""
    folder, contents = folder_of(config), _contents(config)
    if _is_installed(folder):
        outdated = _outdated(folder, contents)
        for name in outdated:  # Each file works with the others of either release, so they can change one by one.
            files.replace(folder / name, contents[name])
        return bool(outdated)
    with files.failure_explained(folder), _staging_folder(folder) as staging:
        for name, data in contents.items():
            files.replace(staging / "new" / name, data)
        folder.parent.mkdir(exist_ok=True)
        (staging / "new").rename(folder)
    return True


def uninstall(config: Config) -> bool:
    """Remove the plugin, and return whether it was there. Raises `Refused`."""
    folder = folder_of(config)
    if not _is_installed(folder):
        return False
    with files.failure_explained(folder), _staging_folder(folder) as staging:
        folder.rename(staging / "old")
    with suppress(OSError):  # `skills` goes too if it holds nothing else.
        folder.parent.rmdir()
    return True


def check(config: Config) -> PluginState:
    """Return the plugin's state. This runs the program that the plugin would run, and changes nothing."""
    folder = folder_of(config)
    if not _is_installed(folder):
        problems = ["The plugin is not installed."]
        return PluginState(folder=folder, present=False, current=False, reachable=False, problems=problems)
    is_current, failure = not _outdated(folder, _contents(config)), _ping(folder, config)
    problems = [] if is_current else ["The plugin is from another release or another Python, or was changed."]
    if failure:
        problems.append(f"The plugin cannot reach inspector: {failure}.")
    if read_settings(home.config_folder(config) / "settings.json").get("disableAllHooks") is True:
        problems.append("Claude Code does not load the plugin, because its setting disableAllHooks is on.")
    return PluginState(folder=folder, present=True, current=is_current, reachable=not failure, problems=problems)


def _contents(config: Config) -> dict[str, bytes]:
    """Return the plugin's files by their paths in its folder."""
    manifest = {
        "name": "inspector",
        "version": f"{protocol.VERSION}.0.0",
        "description": "Keeps your messages and the latest rounds in every compaction, and can recall the rest",
        "author": _AUTHOR,
    }
    # The client runs Python in the user's project. These flags keep that project's modules from being imported.
    settings = {
        "python": [sys.executable, "-E", "-P"],
        "patienceMs": _PATIENCE_SECONDS * 1000,
        "liveFolder": str(live_files.root(config).absolute()),
    }
    return {
        _SETTINGS: f"{_SETTINGS_OPENING}{json.dumps(settings)}\n".encode(),
        "hooks/bridge.js": _BRIDGE.read_bytes(),
        "hooks/hooks.json": b'{"modules": ["./bridge.js"]}\n',
        _MANIFEST: f"{json.dumps(manifest, indent=2)}\n".encode(),
    }


def _is_installed(folder: Path) -> bool:
    """Raises `Refused` if something that is not ours has the folder's name."""
    if not os.path.lexists(folder):
        return False
    is_ours = read_settings(folder / _MANIFEST).get("author") == _AUTHOR or _installed_settings(folder)
    if folder.is_symlink() or not is_ours:
        raise Refused(f"{folder} was not made by inspector, so it is left alone; move it away first")
    return True


def _installed_settings(folder: Path) -> str:
    """Return the JSON in the installed settings, or "" if that file is missing or is not ours."""
    with suppress(OSError):
        return (folder / _SETTINGS).read_text(encoding="utf-8", errors="replace").partition(_SETTINGS_OPENING)[2]
    return ""


def _outdated(folder: Path, contents: dict[str, bytes]) -> list[str]:
    paths = {name: folder / name for name in contents}
    return [name for name, path in paths.items() if not path.is_file() or path.read_bytes() != contents[name]]


@contextmanager
def _staging_folder(folder: Path) -> Iterator[Path]:
    """Give a temporary folder that the client does not look into, on the file system of the plugin's folder."""
    skills = folder.parent
    parent = skills.resolve().parent  # `skills` may be a link into the user's dotfiles.
    parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    for leftover in parent.glob(f"{_STAGING_PREFIX}*"):  # of a run that was killed
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=parent, ignore_cleanup_errors=True) as name:
        yield Path(name)


class _Settings(msgspec.Struct):
    python: list[str]


def _ping(folder: Path, config: Config) -> str:
    """Run the installed command as the plugin does. Return why it did not answer, or "" if it did."""
    request = msgspec.json.encode(protocol.Ping(protocol=protocol.VERSION, id="check"))
    try:
        python = msgspec.json.decode(_installed_settings(folder), type=_Settings).python
        run = subprocess.run(
            [*python, "-m", "inspector.plugin"],
            input=request,
            capture_output=True,
            env=config.env,
            timeout=_PATIENCE_SECONDS,
            check=False,
        )
        if run.returncode:
            return (run.stderr.decode(errors="replace").strip().splitlines() or [f"exit code {run.returncode}"])[-1]
        return "" if json.loads(run.stdout) == {"id": "check"} else "the answer makes no sense"
    except subprocess.TimeoutExpired:
        return f"no answer came within {_PATIENCE_SECONDS} seconds"
    except (OSError, ValueError, msgspec.DecodeError) as error:
        return str(error)
