"""The commands that open the terminal app: `inspector` alone, `replay` and `demo`.

Screens are imported only once the arguments are known to be good, because Textual is slow to load.
"""

import argparse
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from inspector.api.samples import copy_if_sample, scratch_config, scratch_folder
from inspector.api.session import client_folders, holds_sessions, locate_transcript
from inspector.cli import options
from inspector.cli.output import say
from inspector.config import Config
from inspector.errors import BadInput


class _ShowVersion(argparse.Action):
    """Prints the version. Unlike argparse's own action, it looks the version up only when it is asked for."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        say(f"inspector {version('transcript-inspector')}")
        parser.exit()


def configure_app(parser: ArgumentParser) -> None:
    parser.add_argument(
        "session",
        nargs="?",
        metavar="SESSION or FOLDER",
        help="a session to open (its path or id), or a folder to list",
    )
    options.add_window(parser)
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")


def run_app(arguments: Namespace, config: Config) -> int:
    name = arguments.session
    if name and not holds_sessions(Path(name)):
        return _open_session(locate_transcript(name, config), config)
    from inspector.ui.screens.sessions import SessionsScreen

    folders = [Path(name)] if name else client_folders(config)
    with scratch_folder() as scratch:
        return _run_screens(config, lambda: SessionsScreen(folders, config, scratch))


def _open_session(path: Path, config: Config) -> int:
    from inspector.ui.screens.session.screen import SessionScreen

    with scratch_folder() as scratch:
        path, config = copy_if_sample(path, config, scratch)
        return _run_screens(config, lambda: SessionScreen(path, config))


def configure_replay(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument(
        "--speed", type=options.speed, default=8, metavar="N", help="play N times as fast as it really ran (default: 8)"
    )
    parser.add_argument(
        "--output", type=Path, metavar="F", help="play into this new file, for a second terminal to tail"
    )
    options.add_window(parser)


def run_replay(arguments: Namespace, config: Config) -> int:
    from inspector.api.playing import Playback
    from inspector.ui.screens.session.player import Programme
    from inspector.ui.screens.session.screen import SessionScreen

    source = locate_transcript(arguments.session, config)
    _require_terminal()  # This comes before the playback, which creates its file.
    with scratch_folder() as scratch:
        playback = Playback(source, arguments.output or scratch / source.name.removesuffix(".zst"))
        programme = Programme(playback, arguments.speed)
        return _run_screens(config, lambda: SessionScreen.playing(programme, scratch_config(config, scratch)))


def configure_demo(parser: ArgumentParser) -> None:
    from inspector.api.playing import SCENES

    parser.add_argument("name", nargs="?", choices=SCENES, metavar="NAME", help="start with this scene")
    options.list_in_help(parser, "scenes", {name: scene.title for name, scene in SCENES.items()})


def run_demo(arguments: Namespace, config: Config) -> int:
    from inspector.api.playing import SCENES, demo_config
    from inspector.ui.screens.scenes import ScenesScreen

    with scratch_folder() as scratch:
        scene_config = scratch_config(demo_config(scratch), scratch)
        return _run_screens(config, lambda: ScenesScreen(scene_config, arguments.name or next(iter(SCENES))))


def _require_terminal() -> None:
    if not sys.stdout.isatty():
        raise BadInput("the app needs a terminal; `inspector --help` lists the commands for scripts")


def _run_screens(config: Config, make_first_screen: Callable[[], Any]) -> int:
    """Run the app until the user leaves it, and return its exit code."""
    from inspector.ui.app import Inspector

    _require_terminal()
    app = Inspector(config, make_first_screen)
    app.run()
    if app.parting_words:
        say(app.parting_words)
    return app.return_code or 0
