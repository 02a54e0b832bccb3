"""Gets a new summary for a preview: asks by whom and how, asks for consent, and shows the reply as it comes."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from inspector.api import JobControl, PreparedRequest, SummaryEditor
from inspector.api.summary_editor import NewSummary
from inspector.ui.screens.base import Base
from inspector.ui.screens.consent import with_consent
from inspector.ui.screens.dialogs import Ask, menu
from inspector.ui.screens.preview.panes import DraftPanes

_STREAM_FRAME_SECONDS = 0.1


class Summarising:
    """Runs one summariser at a time. `say` sets the screen's status line, and `take` is given the new summary."""

    def __init__(
        self,
        page: Base[Any],
        editor: SummaryEditor,
        panes: DraftPanes,
        say: Callable[[str], object],
        take: Callable[[NewSummary], object],
        redact_then: Callable[[Callable[[], object]], object],
    ) -> None:
        self._redact_then = redact_then  # It puts the session's secrets into the plan, and then calls its argument.
        self._page, self._editor, self._panes, self._say, self._take = page, editor, panes, say, take
        self._cancel: threading.Event | None = None  # It exists while a summariser is at work, and stops it when set.

    @property
    def is_running(self) -> bool:
        return self._cancel is not None

    def cancel(self) -> None:
        if self._cancel:
            self._cancel.set()

    def start(self) -> None:
        """Ask for a summariser and an instruction, and then run it."""
        names_by_choice = {f"{name:<8} {about}": name for name, about in self._editor.summarisers.items()}

        def ask_for_instruction(choice: str) -> None:
            question = Ask("Instruction", "What should the summary dwell on? It may be left empty.")
            self._page.show(question, partial(self._request, names_by_choice[choice]))

        self._page.show(menu("Summarise with", list(names_by_choice)), ask_for_instruction)

    def _request(self, summariser: str, instructions: str) -> None:
        def ask(request: PreparedRequest[NewSummary]) -> None:
            again = partial(self._request, summariser, instructions)
            with_consent(self._page, request, lambda: self._run(request), lambda: self._redact_then(again))

        self._page.job("draft", lambda: self._editor.request_summary(summariser, instructions), ask, self._failed)

    def _run(self, request: PreparedRequest[NewSummary]) -> None:
        cancel = self._cancel = threading.Event()
        last_shown = 0.0

        def stream(text: str) -> None:
            nonlocal last_shown
            if time.monotonic() - last_shown > _STREAM_FRAME_SECONDS:
                last_shown = time.monotonic()
                self._page.deliver(self._show_stream, text)

        def take(new: NewSummary) -> None:
            self._end()
            self._take(new)

        self._panes.show_stream("")
        self._say("Waiting for the model; esc cancels." if request.disclosure else "Summarising…")
        control = JobControl(stream, partial(self._page.deliver, self._say), cancel)
        self._page.job("draft", lambda: request.run(control), take, self._failed)

    def _show_stream(self, text: str) -> None:
        if self.is_running:
            self._panes.show_stream(text)

    def _end(self) -> None:
        self._cancel = None
        self._panes.end_stream()

    def _failed(self, why: str) -> None:
        self._end()
        self._page.warn(why)
        self._say("Nothing was changed or written. 0 goes to the offline summary; G tries again.")
