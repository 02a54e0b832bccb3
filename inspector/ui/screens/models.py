"""What the screens that use a model share."""

from typing import Any
from weakref import WeakKeyDictionary

from textual.app import App

from inspector.config import Config
from inspector.summary.llm.breaker import Breaker
from inspector.ui.screens.dialogs import Confirm

_BREAKERS: "WeakKeyDictionary[App[Any], dict[str, Breaker]]" = WeakKeyDictionary()


def breaker_for(app: App[Any], name: str, config: Config) -> Breaker:
    """One for each app and summariser, so that it outlives a screen."""
    return _BREAKERS.setdefault(app, {}).setdefault(name, Breaker(name, config.summary.breaker_failures))


def consent(breaker: Breaker, disclosure: str) -> Confirm:
    note = "The breaker is open after several failures in a row; going on resets it.\n\n" if breaker.is_open else ""
    return Confirm("Send to a model", f"{note}{disclosure}\nGo on?")
