"""The commands `install` and `uninstall`, which add the plugin to Claude Code and remove it."""

from argparse import ArgumentParser, Namespace

from inspector.api import plugin
from inspector.cli import options
from inspector.cli.output import say, say_json
from inspector.config import Config

_SUMMARY_WRITERS = {"client": "Claude Code's model summarises", "offline": "inspector summarises, offline,"}


def configure_install(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="store_true",
        help="change nothing, and say whether the plugin is installed, up to date and working",
    )
    options.add_json(parser)


def run_install(arguments: Namespace, config: Config) -> int:
    if arguments.check:
        return _check(arguments, config)
    change = plugin.install_plugin(config)
    if arguments.json:
        say_json(change)
        return 0
    say(f"Installed the plugin in {change.folder}" if change.changed else f"The plugin in {change.folder} is current.")
    say("No setting was changed. In a new Claude Code session, or after /reload-plugins:")
    say("  - A compaction keeps your messages, the changed files and the latest rounds. It clears old tool results")
    say(f"    if that is enough. Otherwise {_SUMMARY_WRITERS[config.plugin.summarizer]} the older part.")
    say("  - The agent looks up what was cut with the tool `recall`.")
    say("  - /inspect opens the app on the session, where you choose what to keep.")
    if config.plugin.band:
        say("  - A band above the prompt shows how full the session is.")
    say(f"It needs Claude Code {plugin.FIRST_VERSION} or later, and was tested with {plugin.TESTED_VERSION}.")
    say("`inspector uninstall` removes it.")
    return 0


def _check(arguments: Namespace, config: Config) -> int:
    state = plugin.check_plugin(config)
    if arguments.json:
        say_json(state)
    else:
        say(f"{'folder':<11}{state.folder}")
        for name, holds in (("present", state.present), ("current", state.current), ("reachable", state.reachable)):
            say(f"{name:<11}{'yes' if holds else 'no'}")
        for problem in state.problems:
            say(problem)
        if not state.current:
            say("Run `inspector install`.")
    return 1 if state.problems else 0


def configure_uninstall(parser: ArgumentParser) -> None:
    options.add_json(parser)


def run_uninstall(arguments: Namespace, config: Config) -> int:
    change = plugin.uninstall_plugin(config)
    if arguments.json:
        say_json(change)
    elif change.changed:
        say(f"Removed {change.folder}\nOpen sessions keep the plugin until /reload-plugins.")
    else:
        say("The plugin is not installed.")
    return 0
