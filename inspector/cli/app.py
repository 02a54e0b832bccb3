"""The commands that open the app."""

import argparse
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from inspector.api.samples import copy_samples, scratch_config
from inspector.cli import options
from inspector.cli.output import say
from inspector.config import Config
from inspector.errors import BadInput
from inspector.transcript.discovery import locate, samples_folder, session_folders
from inspector.transcript.reader import check_is_transcript


class _Version(argparse.Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        say(f"inspector {version('transcript-inspector')}")
        parser.exit()


def configure_app(parser: ArgumentParser) -> None:
    parser.add_argument("session", nargs="?", metavar="SESSION or FOLDER", help="a path, a session id, or its start")
    options.add_window(parser)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")


def app(arguments: Namespace, config: Config) -> int:
    name = arguments.session
    if name and not Path(name).is_dir():
        check_is_transcript(path := locate(name, config))
        from inspector.ui.screens.session.tools import SessionScreen

        with _scratch() as folder:
            is_sample = path.resolve().parent == samples_folder().resolve()
            if is_sample:
                copy_samples(folder)
                path, config = folder / path.name, scratch_config(config, folder)
            return _run(config, lambda: SessionScreen(path, config))
    from inspector.ui.screens.sessions import SessionsScreen

    with _scratch() as folder:
        return _run(config, lambda: SessionsScreen([Path(name)] if name else session_folders(config), config, folder))


def configure_replay(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument("--speed", type=options.round_number, default=8, metavar="N", help="times the real pace (8)")
    parser.add_argument(
        "--output", type=Path, metavar="F", help="play into this new file, for a second terminal to tail"
    )
    options.add_window(parser)


def replay(arguments: Namespace, config: Config) -> int:
    from inspector.demo.replay import Playback
    from inspector.ui.screens.player import PlayerScreen

    check_is_transcript(source := locate(arguments.session, config))
    _need_terminal()
    with _scratch() as folder:
        playback = Playback(source, arguments.output or folder / source.name)
        return _run(config, lambda: PlayerScreen(playback, scratch_config(config, folder), arguments.speed))


def configure_demo(parser: ArgumentParser) -> None:
    from inspector.demo import SCENES

    about = "; ".join(f"{name}: {scene.title.lower()}" for name, scene in SCENES.items())
    parser.add_argument("name", nargs="?", choices=SCENES, metavar="NAME", help=about)


def demo(arguments: Namespace, config: Config) -> int:
    from inspector.demo import SCENES, demo_config
    from inspector.ui.screens.player import ScenesScreen

    with _scratch() as folder:
        own = scratch_config(demo_config(folder), folder)
        return _run(config, lambda: ScenesScreen(own, arguments.name or next(iter(SCENES))))


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="inspector-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _need_terminal() -> None:
    if not sys.stdout.isatty():
        raise BadInput("the app needs a terminal; `inspector --help` lists the commands for scripts")


def _run(config: Config, first: Callable[[], Any]) -> int:
    from inspector.ui.app import Inspector

    _need_terminal()
    running = Inspector(config, first)
    running.run()
    if running.parting_words:
        say(running.parting_words)
    return running.return_code or 0
