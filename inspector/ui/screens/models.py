"""What the screens that use a model share."""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from textual.app import App

from inspector.config import Config
from inspector.ui.screens.dialogs import Confirm

if TYPE_CHECKING:
    from inspector.summary.llm.summariser import ModelSummariser

_SUMMARISERS: "WeakKeyDictionary[App[Any], dict[str, ModelSummariser]]" = WeakKeyDictionary()


def summariser_for(app: App[Any], name: str, config: Config) -> "ModelSummariser":
    """One for each app, so that its breaker outlives a screen."""
    from inspector.summary.llm.summariser import ModelSummariser

    return _SUMMARISERS.setdefault(app, {}).setdefault(name, ModelSummariser(name, config))


def consent(summariser: "ModelSummariser", disclosure: str) -> Confirm:
    breaker = "The breaker is open after several failures in a row; going on resets it.\n\n" * summariser.breaker_open
    return Confirm("Send to a model", f"{breaker}{disclosure}\nGo on?")
