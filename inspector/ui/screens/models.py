"""Asks the user before any text is sent to a model."""

from collections.abc import Callable
from typing import Any

from inspector.api import PreparedRequest
from inspector.ui.screens.base import Base
from inspector.ui.screens.consent import ConsentWithSecrets
from inspector.ui.screens.dialogs import Confirm


def with_consent(
    screen: Base[Any], request: PreparedRequest[Any], run: Callable[[], object], redact: Callable[[], object]
) -> None:
    """Call `run` once the user has agreed to what the request would send, or at once if it sends nothing.

    `redact` is called instead if the user wants the secrets in it redacted first.
    """
    if request.disclosure is None:
        run()
        return

    def agreed(_: bool) -> None:
        if request.is_paused:
            request.resume()
        run()

    note = "The breaker is open after several failures in a row; going on resets it.\n\n" if request.is_paused else ""
    if request.disclosure.secrets:
        screen.show(ConsentWithSecrets(note + request.disclosure.text), lambda send: agreed(send) if send else redact())
        return
    screen.show(Confirm("Send to a model", f"{note}{request.disclosure.text}\nGo on?"), agreed)
