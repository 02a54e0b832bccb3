"""Installs, checks and removes the plugin for Claude Code."""

from pathlib import Path

import msgspec

from inspector.api.settings import load_config
from inspector.config import Config
from inspector.live import installation
from inspector.live.installation import PluginState as PluginState
from inspector.transcript.formats.claude.mod import FIRST_VERSION as FIRST_VERSION
from inspector.transcript.formats.claude.mod import TESTED_VERSION as TESTED_VERSION


class PluginChange(msgspec.Struct, frozen=True):
    """What installing or removing the plugin did."""

    folder: Path
    changed: bool  # False if all was as wanted already


def install_plugin(config: Config | None = None) -> PluginChange:
    """Add the plugin's folder, or bring it up to date. This needs no network and edits no settings."""
    config = config or load_config()
    return PluginChange(installation.folder_of(config), installation.install(config))


def uninstall_plugin(config: Config | None = None) -> PluginChange:
    """Remove the plugin's folder. Sessions that it compacted go on as they are."""
    config = config or load_config()
    return PluginChange(installation.folder_of(config), installation.uninstall(config))


def check_plugin(config: Config | None = None) -> PluginState:
    """Return whether the plugin is present, current and able to reach inspector."""
    return installation.check(config or load_config())
